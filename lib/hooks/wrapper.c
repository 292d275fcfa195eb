#include "hooks/wrapper.h"

/* Not inlined, so that a run without samples needs no frame for it. */
__attribute__((noinline)) static bool enter_beneath_callers(uint64_t key, uintptr_t sp)
{
    struct tf_thread_state *state = tf_self;
    if (!tf_try_claim(state, sp, 0))
        return false;
    const struct tf_frame *top = state->stored.top;
    const struct tf_path *callers = sp < top->sp ? tf_find_callers(state, sp) : NULL;
    return tf_enter_claimed(state, callers ? callers : top->path, key, sp, sp, sp);
}

void tf_wrapper_enter(const struct tf_region *region, uintptr_t sp, bool polling)
{
    if (TF_LIKELY(!polling &&
                  (TF_LOAD(tf_find_callers) ? enter_beneath_callers((uintptr_t)region, sp)
                                            : tf_enter_fast((uintptr_t)region, sp, sp, sp, 0))))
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
