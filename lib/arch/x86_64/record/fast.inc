/* tf_enter_fast and tf_leave_fast of fast.h, by hand, as macros for the hooks of XRay and of
 * -finstrument-functions. The compiler's version needs all fifteen registers, and an XRay hook must
 * save each that it uses; this one needs five to enter and seven to leave. A unit test holds the two
 * to the same image, byte for byte.
 *
 * An event takes as long as the longest chain of dependent instructions between two `rdtsc`, which
 * overlaps little with either side. So each hook reads the clock as soon as it has the top frame:
 * the rest of its work then runs beside the next hook's way to that point. Stores whose address
 * comes late are last, because later loads wait for it: on Zen 5, and wherever speculative store
 * bypass is disabled. bench/model.py gives the lengths of the chains.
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

/* tf_path_find into %rcx, and the time into %rdx. Uses %rax. `walk` must come from walk_chain. */
.macro find_path key, walk, compare
    mov FRAME_PATH(%rsi), %rcx
    ticks
    imul $TF_ASM_KEY_FACTOR, \key, %rax
    shr $TF_ASM_KEY_SHIFT, %rax
    add PATH_CONTEXT(%rcx), %eax
    shr $4, %eax
    and tf_paths + PATHS_MASK(%rip), %eax
    mov tf_paths + PATHS_BUCKETS(%rip), %rcx
    mov (%rcx, %rax), %ecx
\compare:
    add tf_buffer + BUFFER_HEADER(%rip), %rcx
    mov \key, %rax
    cmp %rax, PATH_KEY(%rcx)
    jne \walk
    mov FRAME_PATH(%rsi), %rax
    mov PATH_CONTEXT(%rax), %eax
    cmp %eax, PATH_PARENT(%rcx)
    jne \walk
.endm

.macro walk_chain compare, decline
    cmp tf_buffer + BUFFER_HEADER(%rip), %rcx
    je \decline
    mov PATH_CHAIN(%rcx), %ecx
    jmp \compare
.endm

/* tf_advance and tf_push, after find_path, and releases the state. As `match`, %rax stands for the
 * frame's `sp`. If it declines, it has at most written to a frame that is not in use. */
.macro begin_call match, decline
    mov FRAME_CHILD(%rsi), %rax
    test %rax, %rax
    jz \decline
    mov %rcx, FRAME_PATH(%rax)
    mov %rdx, FRAME_START(%rax)
    sub STATE_NOW(%rdi), %rdx
    jbe \decline
    mov FRAME_PATH(%rsi), %rsi
    add %rdx, STATE_NOW(%rdi)
    add %rdx, PATH_EXCLUSIVE(%rsi)
    mov %rax, %rsi
    mov STATE_FLOOR(%rdi), %rax
    mov %rax, FRAME_WEIGHT(%rsi)
    lea 8(%rsp), %rax
    mov %rax, FRAME_SP(%rsi)
    mov \match, FRAME_MATCH(%rsi)
    addq $1, PATH_CALLS(%rcx)
    mov %rsi, STATE_TOP(%rdi)
    release
.endm

/* tf_advance, and tf_weight into %rax, handed up at once. Leaves the time in %rdx, the path in %r8
 * and the row in %rcx. Uses %r9. */
.macro weigh keep, decline
    mov FRAME_PATH(%rsi), %r8
    ticks
    mov %rdx, %r9
    sub STATE_NOW(%rdi), %r9
    jbe \decline
    mov %rdx, %rax
    sub FRAME_START(%rsi), %rax
    cmpb $0, PATH_INNER(%r8)
    jne .Lweighed\@
    mov PATH_CALLS(%r8), %rcx
    add $TF_ASM_DRAW_OFFSET, %rcx
    imul PATH_CALLS(%r8), %rcx
    imul $TF_ASM_DRAW_FACTOR, %rcx, %rcx
    rol $32, %rcx
    rep bsf %rcx, %rcx
    inc %ecx
    shr %ecx
    shl %cl, %rax
.Lweighed\@:
    or FRAME_WEIGHT(%rsi), %rax
    add %r9, PATH_EXCLUSIVE(%r8)
    mov %rdx, STATE_NOW(%rdi)
    movzwl PATH_ROW(%r8), %ecx
    add FRAME_DEPTH_ROW(%rsi), %cx
    mov FRAME_PARENT(%rsi), %r9
    or %rax, FRAME_WEIGHT(%r9)
    mov STATE_THRESHOLDS(%rdi), %r9
    cmp (%r9, %rcx, 8), %rax
    jae \keep
.endm

/* `bsr` is microcode up to Zen 3, and a CPU without this instruction runs it as `bsr`. On both,
 * tf_log2 of a number is its result XOR the result for 1. */
.macro leading_zeros from, to
    lzcnt \from, \to
.endm

/* tf_append_short, with the slot in %r9 and the size in %r10. The distance is never 0 here. */
.macro append no_room
    leading_zeros one(%rip), %r10
    leading_zeros %rax, %rax
    xor %r10d, %eax
    shl $TF_ASM_BANDS_SHIFT, %ecx
    add STATE_SLOT_OF(%rdi), %rcx
    /* Once this jump is predicted, nothing waits for slot_of: see free_slot in writer.c. */
    lea 1(%rax), %r9d
    cmp %r9b, (%rcx, %rax)
    je .Lfound\@
    movzbl (%rcx, %rax), %r9d
.Lfound\@:
    shl $TF_ASM_SLOT_SHIFT, %r9d
    add STATE_SLOTS(%rdi), %r9
    mov %rdx, %rax
    sub FRAME_START(%rsi), %rax
    movzbl PATH_CODE_BITS(%r8), %ecx
    shl %cl, %rax
    add SLOT_SPAN_BITS(%r9), %cl
    sub SLOT_END(%r9), %rdx
    leading_zeros %rdx, %r10
    shl %cl, %rdx
    or %rdx, %rax
    mov PATH_CODE(%r8), %edx
    or %rdx, %rax
    leading_zeros one(%rip), %rdx
    xor %edx, %r10d
    add $8, %ecx
    add %ecx, %r10d
    shr $3, %r10d
    cmp $7, %r10d
    ja \no_room
    or %r10, %rax
    mov STATE_NOW(%rdi), %rdx
    mov SLOT_CURSOR(%r9), %rcx
    cmp SLOT_LIMIT(%r9), %rcx
    jae \no_room
    prefetcht0 TF_ASM_WRITE_AHEAD(%rcx)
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
one:
    .quad 1

    .text

#endif
