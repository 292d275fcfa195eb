/* The time of threads that is in no function. With it, the call paths add up to their wall time. */
#ifndef TF_ANALYSIS_OUTSIDE_H
#define TF_ANALYSIS_OUTSIDE_H

#include "read/profile/profile.h"

/* An OpenMP worker outside all regions is idle. Of any other thread, nothing is known there. */
enum { TF_OUTSIDE_REGIONS, TF_OUTSIDE_IDLE, TF_OUTSIDE_N };

#define TF_OUTSIDE_NAME "<outside all regions>"

struct tf_outside {
    const char *name; /* to show among those of functions */
    uint64_t time;
    bool estimated;
};

/* Sums over the threads that count. */
struct tf_outside tf_time_outside(const struct tf_profile *profile, unsigned which);

/* All functions' exclusive time, and that outside them. */
uint64_t tf_whole_time(const struct tf_profile *profile);

#endif
