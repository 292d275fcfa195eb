/* The usual case of the hooks behind sleds: see hooks/sled.h. */
#include "arch/x86_64/record/fast.inc"

/* Called as a function's first instruction: our return address is its key, and above that is its
 * own. */
#define ENTER_REGISTERS rax, rcx, rdx, rsi, rdi
    .hidden tf_sled_enter
function tf_sled_enter, 6
    save ENTER_REGISTERS
    load_self
    claim 4f, 3f
    lea 8(%rsp), %rax
    cmp FRAME_SP(%rsi), %rax
    jae 3f
    find_path (%rsp), 2f, 1
    begin_call %rax, 3f
    restore ENTER_REGISTERS
    ret
2:  walk_chain 1b, 3f
3:  release
4:  restore ENTER_REGISTERS
    jmp tf_sled_enter_slowly
end tf_sled_enter

/* The rest of an exit hook that has claimed the state, and found the top frame to be its own. Its
 * labels 3 and 4 go `slowly`. */
#define LEAVE_REGISTERS rax, rcx, rdx, rsi, rdi, r8, r9
.macro finish_leave slowly
    weigh 1f, 3f
    end_call
    restore LEAVE_REGISTERS
    ret
1:  mov %r10, -64(%rsp)
    append 2f
    mov -64(%rsp), %r10
    end_call
    restore LEAVE_REGISTERS
    ret
2:  mov -64(%rsp), %r10
    restore LEAVE_REGISTERS
    jmp tf_finish_fast_leave
3:  release
4:  restore LEAVE_REGISTERS
    jmp \slowly
.endm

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
