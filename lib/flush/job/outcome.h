/* What the run saw and kept, summed over the ranks, and the closing lines that tell the user. */
#ifndef TF_FLUSH_JOB_OUTCOME_H
#define TF_FLUSH_JOB_OUTCOME_H

#include "flush/state/state.h"

struct tf_sums {
    uint64_t seen[TF_CLASS_N], kept[TF_CLASS_N];
    uint64_t limits[TF_LIMIT_N];
    uint64_t keep_more, keep_all; /* the largest of any rank */
    bool damaged;
};

struct tf_outcome {
    uint64_t own_seen, own_kept; /* this rank's calls */
    /* The rest is for rank 0. */
    uint64_t calls_seen, calls_kept;
    struct tf_sums sums;
    struct tf_bytes missing; /* ranks, as uint32_t */
    const char *program, *command, *policy;
    struct tf_bytes texts; /* holds those three, from the lowest rank that has an image */
};

/* Collective, after the events. It also brings totals, warnings and reductions to rank 0. */
void tf_outcome_gather(struct tf_flush *flush);

/* On rank 0, once the trace is in place. */
void tf_outcome_print(const struct tf_flush *flush);

#endif
