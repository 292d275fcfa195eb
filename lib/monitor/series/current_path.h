/* Reads the time of another thread's open call, which its totals do not have yet. */
#ifndef TF_MONITOR_SERIES_CURRENT_PATH_H
#define TF_MONITOR_SERIES_CURRENT_PATH_H

#include "record/core/threads.h"

/* The path that a thread has been on since its latest event, and its exclusive time up to `time`.
 * Null if events come so fast that there is nothing to add. */
static inline const struct tf_path *tf_current_path(struct tf_thread *thread, uint64_t time,
                                                    uint64_t *exclusive)
{
    uint64_t idle = tf_thread_idle_since(tf_state_of(thread));
    time = idle && idle < time ? idle : time;
    uint64_t since = TF_ACQUIRE(thread->now);
    const struct tf_frame *top = TF_ACQUIRE(thread->top);
    const struct tf_path *path = top ? TF_ACQUIRE(top->path) : NULL;
    if (!path || since >= time || thread->kind != TF_THREAD_PROGRAM || TF_LOAD(thread->ended_time))
        return NULL;
    *exclusive = TF_ACQUIRE(path->exclusive) + (time - since);
    return TF_ACQUIRE(thread->now) == since ? path : NULL;
}

#endif
