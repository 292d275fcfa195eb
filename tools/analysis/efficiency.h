/* Applies the efficiency formulas to a profile: for the run, per call path and over time. */
#ifndef TF_ANALYSIS_EFFICIENCY_H
#define TF_ANALYSIS_EFFICIENCY_H

#include "flush/job/efficiency.h"
#include "read/profile/profile.h"

/* How a rank spent the run, without MPI_Init and MPI_Finalize. */
struct tf_rank_time tf_time_of_rank(const struct tf_profile *profile,
                                    const struct tf_profile_rank *rank);

/* How it spent the time from `from` to `to`. Intervals that lie partly outside count in part. */
struct tf_rank_time tf_time_between(const struct tf_profile_rank *rank, double from, double to);

struct tf_efficiency tf_rate_run(const struct tf_profile *profile);
struct tf_efficiency tf_rate_between(const struct tf_profile *profile, double from, double to);

/* What to show as the caller of a flat path. */
#define TF_UNKNOWN_CALLERS "<callers not recorded>"

/* The call paths of all ranks and threads as one tree. */
struct tf_call_node {
    uint32_t parent; /* an earlier node, or TF_NONE */
    uint32_t function;
    uint32_t flags; /* enum tf_path_flags */
    uint64_t calls, inclusive, exclusive;
    /* Of the path and all beneath it, on the main threads and in the parallel regions that they
     * start there. `time.ranks` is 0 for a path of other threads only. */
    struct tf_cpu_time time;
};

struct tf_call_tree {
    TF_ARRAY(struct tf_call_node) nodes;
    struct tf_cpu_time *functions; /* the same for each function, over all its paths */
};

struct tf_call_tree tf_merge_paths(const struct tf_profile *profile);
void tf_call_tree_free(struct tf_call_tree *tree);

#endif
