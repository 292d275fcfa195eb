/* The call paths of all ranks and threads as one tree, with the efficiencies of each path. */
#ifndef TF_ANALYSIS_CALL_TREE_H
#define TF_ANALYSIS_CALL_TREE_H

#include "analysis/efficiency.h"

/* What to show as the caller of a flat path. */
#define TF_UNKNOWN_CALLERS "<callers not recorded>"

struct tf_call_node {
    uint32_t parent; /* an earlier node, or TF_NONE */
    uint32_t function;
    uint32_t flags; /* enum tf_path_flags and enum tf_node_flags */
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

/* Whether `time`, of a function or of a path that ends in it, gives efficiencies that mean
 * something. An MPI call or a barrier is all waiting by definition. */
bool tf_is_rated(const struct tf_profile_function *function, const struct tf_cpu_time *time);

struct tf_tree_row {
    const struct tf_call_node *node;
    int depth;
};

typedef TF_ARRAY(struct tf_tree_row) tf_tree_rows;

/* The paths that take `least` ns or more on their slowest rank: depth first, and the longest of a
 * caller's callees first. Free `at`. */
tf_tree_rows tf_heavy_paths(const struct tf_call_tree *tree, double least);

#endif
