/* Applies the efficiency formulas to a profile: for the whole run or a part of its time. */
#ifndef TF_ANALYSIS_EFFICIENCY_H
#define TF_ANALYSIS_EFFICIENCY_H

#include "flush/job/efficiency.h"
#include "read/profile/profile.h"

/* Adds a path's exclusive time to its activity, unless it is MPI_Init or MPI_Finalize. */
void tf_add_path_time(const struct tf_profile *profile, const struct tf_profile_path *path,
                      double sums[TF_ACTIVITY_N]);

/* How a rank spent the run, without MPI_Init and MPI_Finalize. */
struct tf_rank_time tf_time_of_rank(const struct tf_profile *profile,
                                    const struct tf_profile_rank *rank);

/* The share of an interval that lies between two times; 0 or less if none does. */
double tf_overlap(const struct tf_profile_interval *interval, double from, double to);

/* How a rank spent the time from `from` to `to`. Intervals that lie partly outside count in part.
 */
struct tf_rank_time tf_time_between(const struct tf_profile_rank *rank, double from, double to);

struct tf_efficiency tf_run_efficiency(const struct tf_profile *profile);
struct tf_efficiency tf_efficiency_between(const struct tf_profile *profile, double from,
                                           double to);

/* The share of its time in which a rank's main thread was runnable but had no CPU. */
double tf_run_queue_share(const struct tf_profile_rank *rank);

/* T of the formulas: the run without MPI_Init and MPI_Finalize. */
double tf_longest_rank_time(const struct tf_profile *profile);

#endif
