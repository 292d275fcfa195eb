/* See arch/stack.h. Unlike swapcontext, this makes no system call: each sample comes through it. */
#include "arch/x86_64/assembly.inc"

    .hidden tf_call_on_stack
function tf_call_on_stack
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    lea (%rdx, %rcx), %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
end tf_call_on_stack
