/* Takes one sample: adds it to the profile and writes its record. See image/samples.h. */
#ifndef TF_HOOKS_SAMPLE_SAMPLE_H
#define TF_HOOKS_SAMPLE_SAMPLE_H

#include <ucontext.h>

#include "hooks/sample/stack.h"

/* What lasts from one sample to the next. It starts as zeros, and may pass to another thread. The
 * sampled thread and the monitor thread take turns with it: whoever finds it in use does nothing.
 */
struct tf_samples {
    bool in_use;
    struct tf_thread_state *location; /* made at the first sample */
    bool refused;                     /* there was no room for it */
    int tid;
    uint64_t sequence, weight;
    struct tf_path *latest; /* of this thread's latest sample on the CPU */
    uint32_t depth;
    struct tf_path *paths[TF_MAX_SAMPLED_DEPTH + 2]; /* of the latest sample, from the root */
    struct tf_stack stack;
};

/* In the signal handler, on the sampled thread. `cpu_ns` has passed since its last sample.
 * `period_ns` is 0 if the timer is not exact. */
void tf_sample(struct tf_samples *samples, const ucontext_t *context, int tid, uint64_t cpu_ns,
               uint64_t period_ns);

/* The thread ends, `cpu_ns` after its last sample. That counts for the same place. */
void tf_samples_add_rest(struct tf_samples *samples, int tid, uint64_t cpu_ns);

/* For a sample that is taken from outside. If this is true, `location` is claimed until
 * tf_samples_release. `thread` is the sampled one's state, or null. */
bool tf_samples_claim(struct tf_samples *samples, int tid, const struct tf_thread_state *thread);
void tf_samples_release(struct tf_samples *samples);

/* In between: the thread was blocked for `ns` in the region `how`, beneath `stack`. Unless it
 * still is, that is not drawn: later samples may have been. */
void tf_sample_blocked(struct tf_samples *samples, const struct tf_stack *stack, tf_ref how,
                       uint64_t ns, bool still_is);

/* On the monitor thread: the thread has waited for a CPU. False if it has no location yet. */
bool tf_samples_add_waiting(struct tf_samples *samples, uint64_t ns);

#endif
