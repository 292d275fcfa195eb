/* The point-to-point messages between two ranks, in each direction. */
#ifndef TF_ANALYSIS_TRAFFIC_H
#define TF_ANALYSIS_TRAFFIC_H

#include "read/profile/profile.h"

/* What a rank sends to itself is all in the first direction. */
struct tf_rank_pair {
    uint32_t ranks[2];              /* the lower first */
    uint64_t messages[2], bytes[2]; /* that each of the two sent */
};

typedef TF_ARRAY(struct tf_rank_pair) tf_rank_pairs;

/* Those that have any, by falling bytes in both directions together. Free `at`. */
tf_rank_pairs tf_pairs_by_traffic(const struct tf_profile *profile);

#endif
