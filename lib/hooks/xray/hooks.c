#include "hooks/xray/hooks.h"

#include "hooks/sled.h"
#include "patch/xray_sled.h"
#include "record/counters.h"

const struct tf_stubs tf_xray_hooks = {(uintptr_t)tf_sled_enter, (uintptr_t)tf_xray_leave,
                                       (uintptr_t)tf_xray_tail, (uintptr_t)tf_xray_conditional_tail,
                                       (uintptr_t)tf_count_sled};

void tf_xray_leave_slowly(void)
{
    tf_sled_leave_slowly(TF_FRAME_ADDRESS());
}

void tf_xray_tail(void)
{
    const uint8_t *padding = __builtin_return_address(0);
    tf_sled_tail(padding + TF_SLED_SIZE - TF_SLED_BRANCH_SIZE, (uintptr_t)__builtin_dwarf_cfa());
}

void tf_xray_take_branch(const uint8_t *const *return_address)
{
    tf_sled_tail(*return_address + TF_SLED_SIZE - TF_SLED_BRANCH_SIZE - TF_SLED_GUARD_SIZE,
                 (uintptr_t)(return_address + 1));
}
