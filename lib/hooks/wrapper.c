#include "hooks/wrapper.h"

void tf_wrapper_enter(const struct tf_region *region, uintptr_t sp, bool polling)
{
    if (TF_LIKELY(!polling && !TF_LOAD(tf_find_callers) &&
                  tf_enter_fast((uintptr_t)region, sp, sp, sp, 0)))
        return;
    struct tf_thread_state *state = tf_hook_begin_call((uintptr_t)region, sp, TF_BY_FRAME, polling);
    if (state)
        tf_hook_end(state);
}

struct tf_thread_state *tf_wrapper_return_slowly(const struct tf_region *region, uintptr_t sp,
                                                 bool polling)
{
    struct tf_thread_state *state = region ? tf_claim(sp, polling) : NULL;
    if (!state || tf_leave_begin(state, (uintptr_t)region, sp, TF_BY_FRAME))
        return state;
    tf_hook_end(state);
    return NULL;
}
