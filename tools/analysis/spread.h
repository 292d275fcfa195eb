/* How each function's time and calls spread over the ranks. */
#ifndef TF_ANALYSIS_SPREAD_H
#define TF_ANALYSIS_SPREAD_H

#include "read/profile/profile.h"

/* Over the ranks that the profile holds; one that never runs the function counts with 0. Of ranks
 * with the same value, the first is named. */
struct tf_spread {
    uint64_t least, most;
    double mean;
    uint32_t least_rank, most_rank;
};

/* A rank's figure is the sum over its threads. */
struct tf_function_spread {
    struct tf_spread exclusive, inclusive, calls;
    uint32_t ranks; /* that run it */
};

/* By function. To be freed. */
struct tf_function_spread *tf_spread_over_ranks(const struct tf_profile *profile);

#endif
