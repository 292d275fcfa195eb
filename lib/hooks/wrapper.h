/* hook.h for a wrapper around a function of a library, such as MPI's, where every nanosecond counts
 * and the call gets attributes. `sp` is the wrapper's TF_FRAME_ADDRESS(), and `polling` marks a
 * call that may end in tf_polls_absorb.
 *
 *   tf_wrapper_enter(region, sp, polling);
 *   ...                                                  the wrapped function
 *   state = tf_wrapper_return(region, sp, polling);      reads the clock
 *   if (state) {
 *       ...                                              records of its own
 *       if (!tf_wrapper_drop(state))
 *           tf_leave_finish(state, attributes, count);
 *       tf_hook_end(state);
 *   } */
#ifndef TF_HOOKS_WRAPPER_H
#define TF_HOOKS_WRAPPER_H

#include "hooks/hook.h"
#include "record/fast.h"

TF_EXPORT void tf_wrapper_enter(const struct tf_region *region, uintptr_t sp, bool polling);
TF_EXPORT struct tf_thread_state *tf_wrapper_return_slowly(const struct tf_region *region,
                                                           uintptr_t sp, bool polling);

/* The state, claimed and at the end of this call; or null if the call has no frame. */
TF_INLINE struct tf_thread_state *tf_wrapper_return(const struct tf_region *region, uintptr_t sp,
                                                    bool polling)
{
    struct tf_thread_state *state = tf_leave_begin_fast(sp, sp);
    return TF_LIKELY(state) ? state : tf_wrapper_return_slowly(region, sp, polling);
}

/* Whether the call ends by itself and has nothing else to do then. */
TF_INLINE bool tf_wrapper_is_plain(const struct tf_thread_state *state)
{
    return state->flags.own == TF_OWN_ALIVE && !state->stored.top->exit_flags &&
           !state->carried_count;
}

/* Ends the call if it is only to be counted, which saves putting its attributes together. */
TF_INLINE bool tf_wrapper_drop(struct tf_thread_state *state)
{
    return tf_wrapper_is_plain(state) && tf_end_call(state, TF_LEAVE_DROPPED, NULL, 0);
}

#endif
