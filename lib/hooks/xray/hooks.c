#include "hooks/xray/hooks.h"

#include "hooks/hook.h"
#include "hooks/xray/jumps.h"
#include "patch/encoding.h"
#include "process/module.h"
#include "record/counters.h"
#include "record/fast.h"

#define SLOW_HOOK TF_KEEPS_REGISTERS TF_REALIGNS_STACK __attribute__((noinline)) static

const struct tf_stubs tf_xray_hooks = {(uintptr_t)tf_xray_enter, (uintptr_t)tf_xray_leave,
                                       (uintptr_t)tf_xray_tail, (uintptr_t)tf_xray_conditional_tail,
                                       (uintptr_t)tf_count_sled};

SLOW_HOOK void enter_slowly(uint64_t key, uintptr_t sp)
{
    tf_hook_enter(key, sp, TF_BY_FRAME);
}

SLOW_HOOK void leave_slowly(uintptr_t sp)
{
    tf_hook_leave(0, sp, TF_BY_FRAME);
}

void tf_xray_enter_slowly(void)
{
    enter_slowly((uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa());
}

void tf_xray_leave_slowly(void)
{
    leave_slowly(TF_FRAME_ADDRESS());
}

/* Whether a hook may see `target` begin. If none will, its caller just ends here. */
TF_INLINE bool may_be_traced(const uint8_t *target)
{
    if (!target || (uintptr_t)target & TF_TARGET_UNBOUND)
        return true;
    return tf_begins_with_hook(target) || tf_is_wrapper((uintptr_t)target);
}

SLOW_HOOK void tail_slowly(const uint8_t *target, uintptr_t sp)
{
    struct tf_thread_state *state = tf_hook_begin(sp);
    if (state) {
        tf_tail_call(state, sp, (uintptr_t)target);
        tf_hook_end(state);
    }
}

TF_INLINE void tail(const uint8_t *jump, uintptr_t sp)
{
    const uint8_t *target = tf_jump_target(jump);
    if (may_be_traced(target) || !tf_leave_fast(sp, sp))
        tail_slowly(target, sp);
}

void tf_xray_tail(void)
{
    const uint8_t *padding = __builtin_return_address(0);
    tail(padding + TF_SLED_SIZE - TF_SLED_BRANCH_SIZE, (uintptr_t)__builtin_dwarf_cfa());
}

void tf_xray_take_branch(const uint8_t *const *return_address)
{
    tail(*return_address + TF_SLED_SIZE - TF_SLED_BRANCH_SIZE - TF_SLED_GUARD_SIZE,
         (uintptr_t)(return_address + 1));
}
