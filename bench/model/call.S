/* The usual way through a sled's entry hook and exit hook, as one line of code for model.py. */
#include "arch/x86_64/record/fast.inc"

call:
    save rax, rcx, rdx, rsi, rdi
    load_self
    claim unusual, unusual
    lea 8(%rsp), %rax
    cmp FRAME_SP(%rsi), %rax
    jae unusual
    find_path (%rsp), unusual, compare
    begin_call %rax, unusual
    restore rax, rcx, rdx, rsi, rdi

    save rax, rcx, rdx, rsi, rdi, r8, r9
    load_self
    claim unusual, unusual
    cmp FRAME_MATCH(%rsi), %rsp
    jne unusual
    weigh kept, unusual
#ifdef KEPT
    mov %r10, -64(%rsp)
    append unusual
    mov -64(%rsp), %r10
#endif
    end_call
    restore rax, rcx, rdx, rsi, rdi, r8, r9
