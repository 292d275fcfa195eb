/* Applies the efficiency formulas to a profile: for the whole run or a part of its time. */
#ifndef TF_ANALYSIS_EFFICIENCY_H
#define TF_ANALYSIS_EFFICIENCY_H

#include "flush/job/efficiency.h"
#include "read/profile/profile.h"
#include "read/profile/rated.h"

/* How a rank spent the time that is rated. */
struct tf_rank_time tf_time_of_rank(const struct tf_profile_rank *rank);

/* The same from `from` to `to`. Intervals that lie partly outside count in part.
 */
struct tf_rank_time tf_time_between(const struct tf_profile_rank *rank, double from, double to);

struct tf_efficiency tf_run_efficiency(const struct tf_profile *profile);
struct tf_efficiency tf_efficiency_between(const struct tf_profile *profile, double from,
                                           double to);

/* The share of its time in which a rank's main thread was runnable but had no CPU. */
double tf_run_queue_share(const struct tf_profile_rank *rank);

/* T of the formulas: the time that is rated. */
double tf_longest_rank_time(const struct tf_profile *profile);

#endif
