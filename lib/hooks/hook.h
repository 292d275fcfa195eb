/* How a hook reports a call on the calling thread. Most need only
 *
 *   tf_hook_enter(key, sp, binding);  ...  tf_hook_leave(key, sp, binding);
 *
 * where `key` is the address of a function or of a region (record/core/region.h), `sp` is the
 * hook's TF_FRAME_ADDRESS(), and record/call.h has the bindings. A hook that adds attributes or
 * records of its own brackets them with tf_hook_begin and tf_hook_end. In between, nothing may
 * block and none of the program's code may run. All of it is async-signal-safe.
 *
 * For a call that happened elsewhere, see record/finished.h. */
#ifndef TF_HOOKS_HOOK_H
#define TF_HOOKS_HOOK_H

#include "record/call.h"
#include "record/claim.h"

/* The calling thread's state, claimed; or null if this event cannot be recorded. */
TF_INLINE struct tf_thread_state *tf_hook_begin(uintptr_t sp)
{
    return tf_claim(sp, false);
}

TF_EXPORT void tf_hook_end_with_actions(struct tf_thread_state *state);

/* Releases the state. If a rule has reached its limit meanwhile, the thread then takes the rule's
 * actions, which may block. */
TF_INLINE void tf_hook_end(struct tf_thread_state *state)
{
    if (TF_UNLIKELY(state->flags.own & TF_OWN_ACTIONS_DUE))
        tf_hook_end_with_actions(state);
    else
        tf_release(state);
}

/* Null unless samples are taken. It gives the path of the functions between the top call and a hook
 * whose frame is at `sp`, or null if there are none. */
extern TF_HIDDEN struct tf_path *(*tf_find_callers)(struct tf_thread_state *state, uintptr_t sp);

/* tf_hook_begin and tf_enter. Unless it is null, the caller hands the result to tf_hook_end. */
TF_EXPORT struct tf_thread_state *tf_hook_begin_call(uint64_t key, uintptr_t sp,
                                                     enum tf_binding binding, bool polling);

TF_INLINE void tf_hook_enter(uint64_t key, uintptr_t sp, enum tf_binding binding)
{
    struct tf_thread_state *state = tf_hook_begin_call(key, sp, binding, false);
    if (state)
        tf_hook_end(state);
}

TF_INLINE void tf_hook_leave(uint64_t key, uintptr_t sp, enum tf_binding binding)
{
    struct tf_thread_state *state = tf_hook_begin(sp);
    if (state) {
        tf_leave(state, key, sp, binding);
        tf_hook_end(state);
    }
}

#endif
