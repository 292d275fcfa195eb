/* The stand-ins that can return twice, and so cannot trust their own stack frame. They do not keep
 * a hardware shadow stack in step, which is why this file has no CET note. */
#include <sys/syscall.h>

#include "interpose/fiber.h"

.macro function name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text

/* Two words of scratch, the struct tf_fiber, and one that aligns the stack. */
#define FIBER 16
#define FRAME (FIBER + TF_FIBER_SIZE + 8)

function swapcontext
    sub $FRAME, %rsp
    .cfi_adjust_cfa_offset FRAME
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    lea FIBER(%rsp), %rdi
    call tf_fiber_suspend
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    /* libc keeps these two in the context. If they come back, so can our return address. */
    mov FRAME(%rsp), %rcx
    mov %rsp, %r8
    call *%rax
    .globl tf_fiber_resumed
    .hidden tf_fiber_resumed
tf_fiber_resumed:
    test %eax, %eax
    jnz 1f
    cmp %rsp, %r8
    jne 1f
    mov %rcx, FRAME(%rsp)
1:  mov %eax, (%rsp)
    lea FIBER(%rsp), %rdi
    call tf_fiber_resume
    mov (%rsp), %eax
    add $FRAME, %rsp
    .cfi_adjust_cfa_offset -FRAME
    ret
end swapcontext

/* Like libc's, it holds its return address in a register while the child has the stack. */
function vfork
    push %rax
    .cfi_adjust_cfa_offset 8
    call tf_vfork_begin
    pop %rdi
    .cfi_adjust_cfa_offset -8
    mov %rax, %rdi
    mov %rdx, %rsi
    pop %r8
    .cfi_adjust_cfa_offset -8
    .cfi_register rip, r8
    mov $SYS_vfork, %eax
    syscall
    push %r8
    .cfi_adjust_cfa_offset 8
    .cfi_offset rip, -8
    mov %rax, %rdx
    jmp tf_vfork_end
end vfork

    .section .note.GNU-stack, "", @progbits
