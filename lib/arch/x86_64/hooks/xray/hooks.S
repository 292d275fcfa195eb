#include "arch/x86_64/hooks/sled.inc"

/* Jumped to instead of a function's ret. */
    .hidden tf_xray_leave
function tf_xray_leave, 6
    save LEAVE_REGISTERS
    load_self
    claim 4f, 3f
    cmp FRAME_MATCH(%rsi), %rsp
    jne 3f
    finish_leave tf_xray_leave_slowly
end tf_xray_leave

/* The jump that follows its sled reads the flags. */
    .hidden tf_xray_conditional_tail
function tf_xray_conditional_tail, 6
    pushfq
    .cfi_adjust_cfa_offset 8
    push %rdi
    .cfi_adjust_cfa_offset 8
    lea 16(%rsp), %rdi
    call tf_xray_take_branch
    pop %rdi
    .cfi_adjust_cfa_offset -8
    popfq
    .cfi_adjust_cfa_offset -8
    ret
end tf_xray_conditional_tail
