/* tf_enter_fast and tf_leave_fast of fast.h, by hand, as macros for the hooks of XRay and of
 * -finstrument-functions. The compiler's version needs all fifteen registers, and an XRay hook must
 * save each that it uses; this one needs five to enter and seven to leave. A unit test holds the two
 * to the same image, byte for byte.
 *
 * Throughout, %rdi is the tf_thread_state and %rsi the top frame. */
#ifndef TF_ARCH_X86_64_RECORD_FAST_INC
#define TF_ARCH_X86_64_RECORD_FAST_INC

#include "arch/x86_64/assembly.inc"
#include "arch/x86_64/record/offsets.h"

#define DEFINE(name, type, field, offset) .set name, offset;
TF_OFFSETS(DEFINE)

/* The red zone is free at a function's entry and exit, and signals step over it. */
.macro save registers:vararg
    .set place, 0
    .irp register, \registers
        .set place, place - 8
        mov %\register, place(%rsp)
    .endr
.endm

.macro restore registers:vararg
    .set place, 0
    .irp register, \registers
        .set place, place - 8
        mov place(%rsp), %\register
    .endr
.endm

.macro load_self
    mov tf_self@gottpoff(%rip), %rax
    mov %fs:(%rax), %rdi
.endm

/* tf_try_claim. Changes %rax. */
.macro claim nested, decline
    cmpq $0, STATE_BUSY(%rdi)
    jne \nested
    mov %rsp, STATE_BUSY(%rdi)
    mov STATE_FLAGS(%rdi), %eax
    and $~TF_ASM_IGNORED, %eax
    cmp $TF_ASM_FAST_PATH_ALLOWED, %eax
    jne \decline
    mov STATE_TOP(%rdi), %rsi
.endm

.macro release
    movq $0, STATE_BUSY(%rdi)
.endm

/* tf_fast_ticks, into %rdx. Changes %rax. */
.macro ticks
#ifdef TF_FAKE_CLOCK
    mov %fs:tf_fake_ticks@tpoff, %rdx
#else
    rdtsc
    shl $28, %rdx
    shr $4, %eax
    or %rax, %rdx
#endif
.endm

/* tf_path_find into %rcx. Uses %rax and %rdx. `walk` must come from walk_chain. */
.macro find_path key, walk, compare
    mov FRAME_PATH(%rsi), %rax
    mov PATH_CONTEXT(%rax), %edx
    mov %rdx, %rcx
    shl $20, %rcx
    mov \key, %rax
    add %rax, %rcx
    imul golden_ratio(%rip), %rcx
    shr $40, %rcx
    and tf_paths + PATHS_MASK(%rip), %rcx
    shl $2, %ecx
    add tf_paths + PATHS_BUCKETS(%rip), %rcx
    mov (%rcx), %ecx
\compare:
    add tf_buffer + BUFFER_HEADER(%rip), %rcx
    cmp %rax, PATH_KEY(%rcx)
    jne \walk
    cmp %edx, PATH_PARENT(%rcx)
    jne \walk
.endm

.macro walk_chain compare, decline
    cmp tf_buffer + BUFFER_HEADER(%rip), %rcx
    je \decline
    mov PATH_CHAIN(%rcx), %ecx
    jmp \compare
.endm

/* tf_advance and tf_push, and releases the state. As `match`, %rax stands for the frame's `sp`. */
.macro begin_call match, decline
    cmpq $0, FRAME_CHILD(%rsi)
    je \decline
    ticks
    mov %rdx, %rax
    sub STATE_NOW(%rdi), %rax
    jbe \decline
    incq PATH_CALLS(%rcx)
    mov %rdx, STATE_NOW(%rdi)
    mov FRAME_PATH(%rsi), %rdx
    add %rax, PATH_EXCLUSIVE(%rdx)
    mov FRAME_CHILD(%rsi), %rsi
    mov STATE_NOW(%rdi), %rdx
    mov %rcx, FRAME_PATH(%rsi)
    mov %rdx, FRAME_START(%rsi)
    mov STATE_FLOOR(%rdi), %rax
    mov %rax, FRAME_WEIGHT(%rsi)
    lea 8(%rsp), %rax
    mov %rax, FRAME_SP(%rsi)
    mov \match, FRAME_MATCH(%rsi)
    mov %rsi, STATE_TOP(%rdi)
    release
.endm

/* tf_advance, and tf_weight into %rax, handed up at once. Leaves the time in %rdx, the path in %r8
 * and the row in %rcx. Uses %r9. What does not need the time comes before the clock is read. */
.macro weigh keep, decline
    mov FRAME_PATH(%rsi), %r8
    movzbl PATH_INNER(%r8), %ecx
    or PATH_CALLS(%r8), %rcx
    rep bsf %rcx, %rcx
    inc %ecx
    shr %ecx
    ticks
    mov %rdx, %r9
    sub STATE_NOW(%rdi), %r9
    jbe \decline
    mov %rdx, %rax
    sub FRAME_START(%rsi), %rax
    shl %cl, %rax
    or FRAME_WEIGHT(%rsi), %rax
    add %r9, PATH_EXCLUSIVE(%r8)
    mov %rdx, STATE_NOW(%rdi)
    mov FRAME_PARENT(%rsi), %r9
    or %rax, FRAME_WEIGHT(%r9)
    movzwl PATH_ROW(%r8), %ecx
    movzwl FRAME_DEPTH_ROW(%rsi), %r9d
    add %r9d, %ecx
    mov STATE_THRESHOLDS(%rdi), %r9
    cmp (%r9, %rcx, 8), %rax
    jae \keep
.endm

/* tf_append_short, with the slot in %r9 and the size in %r10. The distance is never 0 here. */
.macro append no_room
    bsr %rax, %rax
    shl $TF_ASM_BANDS_SHIFT, %ecx
    add STATE_SLOT_OF(%rdi), %rcx
    movzbl (%rcx, %rax), %r9d
    shl $TF_ASM_SLOT_SHIFT, %r9d
    add STATE_SLOTS(%rdi), %r9
    mov %rdx, %rax
    sub SLOT_END(%r9), %rax
    bsr %rax, %r10
    movzbl SLOT_SPAN_BITS(%r9), %ecx
    add %ecx, %r10d
    shl %cl, %rax
    add %rdx, %rax
    sub FRAME_START(%rsi), %rax
    movzbl PATH_CODE_BITS(%r8), %ecx
    lea 8(%r10, %rcx), %r10d
    shl %cl, %rax
    shr $3, %r10d
    cmp $7, %r10d
    ja \no_room
    mov PATH_CODE(%r8), %ecx
    or %r10, %rcx
    or %rcx, %rax
    mov SLOT_CURSOR(%r9), %rcx
    cmp SLOT_LIMIT(%r9), %rcx
    jae \no_room
    mov %rax, (%rcx)
    add %r10, %rcx
    mov %rcx, SLOT_CURSOR(%r9)
    mov %rdx, SLOT_END(%r9)
.endm

/* tf_pop */
.macro end_call
    mov FRAME_PARENT(%rsi), %rax
    mov %rax, STATE_TOP(%rdi)
    sub FRAME_START(%rsi), %rdx
    add %rdx, PATH_INCLUSIVE(%r8)
    release
.endm

    .section .rodata
    .p2align 3
golden_ratio:
    .quad 0x9e3779b97f4a7c15

    .text

#endif
