/* Interposes swapcontext and vfork, which can return twice.
 *
 * A wrapper in C would not do: after its first return the program reuses the stack under the
 * caller, so at the second the wrapper's return address and saved registers are gone. These keep
 * what they need in registers. Nor would a tail call of libc's, since both have work to do after it.
 * And fork is no substitute for vfork: it copies page tables, and can fail for lack of memory. */
#include <sys/syscall.h>

#include "arch/x86_64/assembly.inc"
#include "interpose/fiber.h"

/* Two words of scratch, the struct tf_fiber, and one that aligns the stack. */
#define FIBER 16
#define FRAME (FIBER + TF_FIBER_SIZE + 8)

function swapcontext
    sub $FRAME, %rsp
    .cfi_adjust_cfa_offset FRAME
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    xor %eax, %eax
    rdsspq %rax
    test %rax, %rax
    jnz 2f
    lea FIBER(%rsp), %rdi
    call tf_fiber_suspend
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    /* libc saves and restores these two with the context. %r8 shows that it did, and %rcx then
     * brings our return address back. */
    mov FRAME(%rsp), %rcx
    mov %rsp, %r8
    call *%rax
    .globl tf_fiber_resumed
    .hidden tf_fiber_resumed
tf_fiber_resumed:
    _CET_ENDBR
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
    /* The CPU has a shadow stack, or rdssp would have done nothing. A return address that has been
     * overwritten there cannot be put back, so libc does it all and the fiber is not followed. */
    .cfi_adjust_cfa_offset FRAME
2:  call tf_libc_swapcontext
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $FRAME, %rsp
    .cfi_adjust_cfa_offset -FRAME
    jmp *%rax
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
    test %rax, %rax
    jnz tf_vfork_end
    /* The child shares the CPU's shadow stack too, and must leave our return address on it for the
     * parent. So it returns by a jump. Compilers put endbr64 after each call of vfork. */
    push %rax
    .cfi_adjust_cfa_offset 8
    call tf_vfork_end
    add $16, %rsp
    .cfi_adjust_cfa_offset -16
    jmp *-8(%rsp)
end vfork
