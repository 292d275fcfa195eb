#include "arch/x86_64/hooks/sled.inc"

/* Called before a function's ret, or before the jump of its tail call. */
    .hidden tf_fentry_leave
function tf_fentry_leave, 6
    save LEAVE_REGISTERS
    mov (%rsp), %rax
    cmpb $0xc3, (%rax)
    jne 4f
    load_self
    claim 4f, 3f
    lea 8(%rsp), %rax
    cmp FRAME_MATCH(%rsi), %rax
    jne 3f
    finish_leave tf_fentry_leave_slowly
end tf_fentry_leave
