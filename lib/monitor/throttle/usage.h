/* Reads the profile for the throttle: what recording has cost, and which functions are hot. */
#ifndef TF_MONITOR_THROTTLE_USAGE_H
#define TF_MONITOR_THROTTLE_USAGE_H

#include "image/throttle.h"

/* Since the start, in nanoseconds. The busiest thread is the one whose hooks have cost most since
 * the reading before. */
struct tf_usage {
    double time;          /* elapsed, less the busiest thread's run-queue wait */
    double cpu;           /* of the busiest thread */
    double function_cost; /* on the busiest thread */
    double other_cost;    /* MPI, OpenMP, user regions: unpatching does not remove it */
    double all_threads_function_cost;
    double monitor_cpu;
};

/* A function is hot once it has cost a noticeable share of the run or had `enough_calls`, if that
 * is not 0. With UINT64_MAX, none is. */
void tf_usage_init(struct tf_throttle_table *table, uint64_t enough_calls);

/* Takes a reading: brings `usage`, and `now` of every hot function, up to date. */
void tf_usage_update(struct tf_usage *usage);

/* The CPU time between two readings that was the program's own. Rates refer to it: unlike the wall
 * clock, it is exact over a fraction of a millisecond on a shared core. */
static inline double tf_own_cpu(const struct tf_usage *from, const struct tf_usage *to)
{
    return 1 + tf_own_time(to->cpu - from->cpu, to->function_cost - from->function_cost +
                                                    to->other_cost - from->other_cost);
}

#endif
