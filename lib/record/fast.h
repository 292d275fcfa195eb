/* The usual enter and the usual leave: no lock, no call, no atomic read-modify-write. Each either
 * does all that record/call.h would, or changes nothing and says so. For the function hooks on
 * x86-64, arch/x86_64/record/fast.inc does the same by hand. */
#ifndef TF_RECORD_FAST_H
#define TF_RECORD_FAST_H

#include "arch/registers.h"
#include "record/core/path.h"
#include "record/core/stack.h"

/* The flags that the hooks of functions can ignore. Other hooks can ignore none. */
#define TF_IGNORED_BY_FUNCTIONS TF_OWN_BURSTS

/* The rest of tf_enter_fast, for a call that is listed under `above`. It releases `state`. */
TF_INLINE bool tf_enter_claimed(struct tf_thread_state *state, const struct tf_path *above,
                                uint64_t key, uintptr_t sp, uintptr_t place, uint64_t match)
{
    struct tf_frame *top = state->stored.top;
    /* The clock comes first, so that the search overlaps with whatever follows the hook. */
    uint64_t now = tf_fast_ticks();
    struct tf_path *path = tf_path_find(above->context, key);
    struct tf_frame *frame = top->child;
    if (TF_UNLIKELY(!path || !frame || sp >= top->sp || now <= state->stored.now)) {
        tf_release(state);
        return false;
    }
    tf_advance(state, top, now);
    tf_push(state, frame, path, place, match);
    tf_release(state);
    return true;
}

/* `place` and `match` are what tf_enter would make of `sp` and `key`. */
TF_INLINE bool tf_enter_fast(uint64_t key, uintptr_t sp, uintptr_t place, uint64_t match,
                             uint32_t ignored)
{
    struct tf_thread_state *state = tf_self;
    return tf_try_claim(state, sp, ignored) &&
           tf_enter_claimed(state, state->stored.top->path, key, sp, place, match);
}

/* The fast tf_claim and tf_leave_begin: the state, claimed and at the end of its top call; or null.
 */
TF_INLINE struct tf_thread_state *tf_leave_begin_fast(uintptr_t sp, uint64_t match)
{
    struct tf_thread_state *state = tf_self;
    if (!tf_try_claim(state, sp, TF_OWN_BURSTS))
        return NULL;
    struct tf_frame *frame = state->stored.top;
    if (TF_LIKELY(frame->match == match)) {
        uint64_t now = tf_fast_ticks();
        if (TF_LIKELY(now > state->stored.now)) {
            tf_advance(state, frame, now);
            return state;
        }
    }
    tf_release(state);
    return NULL;
}

/* Ends a call that has its time but does not fit its bin, and releases the thread. To start over
 * would read a later time, and so perhaps refill the bin of another band each time. */
TF_KEEPS_REGISTERS void tf_finish_fast_leave(void);

/* For a function. */
TF_INLINE bool tf_leave_fast(uintptr_t sp, uint64_t match)
{
    struct tf_thread_state *state = tf_leave_begin_fast(sp, match);
    if (TF_UNLIKELY(!state))
        return false;
    if (TF_LIKELY(tf_end_call(state, TF_LEAVE_SHORT, NULL, 0)))
        tf_release(state);
    else
        tf_finish_fast_leave();
    return true;
}

#endif
