/* How a rank's CPUs spent the time of each call path and of each function.
 *
 * Outside parallel regions, a path lasts as long as the main thread is in it. A worker's paths
 * begin at a parallel region, whoever started it, so its time there goes to the paths that lead to
 * that region, in proportion to their own.
 *
 * Inside a region, a path is the same on all threads of the team. It lasts as long as on the thread
 * that spends the most in it, and the others count as waiting for the difference. */
#ifndef TF_ANALYSIS_PATH_EFFICIENCY_H
#define TF_ANALYSIS_PATH_EFFICIENCY_H

#include "analysis/efficiency.h"

/* All zeros stand for what the rank does not rate. */
struct tf_path_times {
    struct tf_rank_time **paths;    /* by thread and path; null for a thread that is no CPU */
    struct tf_rank_time *functions; /* by function */
    size_t threads;
};

struct tf_path_times tf_path_times_of(const struct tf_profile *profile,
                                      const struct tf_profile_rank *rank);
void tf_path_times_free(struct tf_path_times *times);

#endif
