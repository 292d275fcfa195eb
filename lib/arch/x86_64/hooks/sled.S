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
