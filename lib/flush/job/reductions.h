/* The reductions of all ranks, as one list that does not grow with their number. */
#ifndef TF_FLUSH_JOB_REDUCTIONS_H
#define TF_FLUSH_JOB_REDUCTIONS_H

#include "flush/state/state.h"

/* The values of tf_flush.reductions: the same step on all ranks that took it. */
struct tf_reduction {
    uint64_t first_ns, last_ns; /* from the job's start */
    uint64_t ranks, freed_bytes;
    uint64_t resolution_ns;
    bool for_disk;                   /* the flush took it: see fit.h */
    uint8_t strategy, stream, value; /* as in struct tf_reduction_step */
};

/* Collective. Rank 0 gets them in the order of time. */
void tf_reductions_gather(struct tf_flush *flush);

/* Of a stream's records, one in so many is left; or none if 0. */
uint64_t tf_reduction_one_in(const struct tf_reduction *reduction);

/* Returns `text`. */
#define TF_DESCRIPTION_SIZE 96
const char *tf_reduction_describe(const struct tf_reduction *reduction, char *text);

#endif
