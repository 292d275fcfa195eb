/* Estimates the bytes that one rank's records will take in the archive, under its present cut. */
#ifndef TF_FLUSH_JOB_WEIGH_H
#define TF_FLUSH_JOB_WEIGH_H

#include "flush/job/own_windows.h"

#define TF_TIME_SLICES 256U

struct tf_weights {
    /* What the cut leaves open: all of it, by partition, and by the time at which it begins. */
    uint64_t base;
    uint64_t *by_partition;
    uint64_t by_time[TF_TIME_SLICES];

    /* What else is in each of tf_own_windows, and in the band below the cut. */
    struct tf_bytes windows;
    uint64_t by_window[TF_MAX_WINDOWS + 1];
    uint64_t in_windows, fading;

    uint64_t whole_windows; /* all that is in them, whatever the cut */
};

/* It reads every record. Null if memory ran out: the flush has failed then. */
struct tf_weights *tf_weigh(struct tf_flush *flush);
void tf_weights_free(struct tf_weights *weights);

/* The first tick of a slice. */
uint64_t tf_slice_start(const struct tf_flush *flush, unsigned slice);

/* More than the records can take, without reading them. */
uint64_t tf_weight_bound(const struct tf_flush *flush);

#endif
