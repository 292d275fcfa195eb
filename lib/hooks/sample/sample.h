/* Takes one sample: adds it to the profile and writes its record. See image/samples.h. */
#ifndef TF_HOOKS_SAMPLE_SAMPLE_H
#define TF_HOOKS_SAMPLE_SAMPLE_H

#include "hooks/sample/unwind.h"

/* What lasts from one sample to the next. It starts as zeros, and may pass to another thread. */
struct tf_samples {
    struct tf_thread_state *location; /* made at the first sample */
    bool refused;                     /* there was no room for it */
    int tid;
    uint64_t sequence, weight;
    uint32_t depth;
    struct tf_frame frames[TF_MAX_SAMPLED_DEPTH + 1]; /* of the latest sample, from the root */
    struct tf_stack stack;
};

/* In the signal handler, on the sampled thread. `cpu_ns` has passed since its last sample.
 * `period_ns` is 0 if the timer is not exact. */
void tf_sample(struct tf_samples *samples, const ucontext_t *context, int tid, uint64_t cpu_ns,
               uint64_t period_ns);

#endif
