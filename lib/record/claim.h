/* Claims a thread's state in every case: it gives a new thread its location, follows changes that
 * other threads have announced, waits while they hold it, and cleans up after a hook that a signal
 * handler jumped out of. Hooks use this through hooks/hook.h. */
#ifndef TF_RECORD_CLAIM_H
#define TF_RECORD_CLAIM_H

#include "record/core/thread.h"

/* A run of polls ends here, unless the event is `polling` too. */
TF_EXPORT struct tf_thread_state *tf_claim_slowly(uintptr_t sp, bool polling);

/* The calling thread's state, or null if this event cannot be recorded: recording has not begun or
 * is over, or a hook of this thread is at work. `sp` is the caller's TF_FRAME_ADDRESS(). Nothing
 * that can block, and none of the program's code, may run before the tf_release. */
TF_INLINE struct tf_thread_state *tf_claim(uintptr_t sp, bool polling)
{
    struct tf_thread_state *state = tf_self;
    uint32_t allowed = TF_OWN_OFF | TF_OWN_BURSTS | (polling ? TF_OWN_POLLS : 0);
    return tf_try_claim(state, sp, allowed) ? state : tf_claim_slowly(sp, polling);
}

/* For a location that no thread owns. It never waits, and so fails while all threads are held. */
bool tf_claim_location(struct tf_thread_state *state);

/* The calling thread will never return to a hook that its signal handler has interrupted. */
void tf_thread_abandon_hook(void);

#endif
