/* What one thread does to all the others. See thread.h for how they take turns. */
#ifndef TF_RECORD_CORE_THREADS_H
#define TF_RECORD_CORE_THREADS_H

#include "record/core/thread.h"

/* Makes every thread look at tf_process and the buffer before its next event. */
void tf_threads_notify(void);

/* Returns once no other thread is in a hook; their next events wait for tf_threads_release. Holds
 * may overlap. False if some thread was still busy after `timeout_ns`. Signal-safe. */
bool tf_threads_hold(uint64_t timeout_ns);
void tf_threads_release(void);

/* Ends recording for good, and waits like tf_threads_hold. Signal-safe. */
bool tf_threads_stop(uint64_t timeout_ns);

/* Whether another thread may change `state`, after a hold or a stop that returned `all_held`. A
 * thread that is held looks busy each time it asks whether it may go on. */
static inline bool tf_thread_is_still(const struct tf_thread_state *state, bool all_held)
{
    return all_held || !TF_ACQUIRE(state->busy);
}

/* If the thread is an OpenMP worker between two regions, the time at which its open calls really
 * ended. Otherwise 0. Needs no hold. */
uint64_t tf_thread_idle_since(const struct tf_thread_state *state);

/* Its OpenMP thread number if it is a worker of the main thread's, or else its index. */
uint32_t tf_thread_number(const struct tf_thread_state *state);

/* Takes back the open bins of closed partitions from threads that are not in a hook, if they may
 * be many. The caller holds the buffer's lock. */
void tf_threads_sweep(struct tf_thread_state *caller);

/* Lets threads go on that a sweep keeps waiting. */
void tf_threads_end_sweep(void);

#endif
