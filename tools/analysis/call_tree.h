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
    /* The most that a main thread spends in it, without MPI_Init and MPI_Finalize. */
    double on_main_thread;
    uint64_t calls, inclusive, exclusive;
    /* Of the path and all beneath it: see path_efficiency.h. `time.ranks` is 0 if it is not rated.
     */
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

/* The exclusive time of each node and of all beneath it, so never more than its parent's. To be
 * freed. */
double *tf_times_beneath(const struct tf_call_tree *tree);

struct tf_tree_row {
    const struct tf_call_node *node; /* null for the sum of a caller's light callees */
    int depth;
    double weight;
    uint64_t count; /* of the nodes in such a sum */
    bool estimate;  /* the time of one of those is */
};

typedef TF_ARRAY(struct tf_tree_row) tf_tree_rows;

/* The paths that weigh `least` or more: depth first, and the heaviest of a caller's callees first.
 * Its other callees follow as one row if they weigh that much together. Free `at`. */
tf_tree_rows tf_heavy_paths(const struct tf_call_tree *tree, const double *weights, double least);

#endif
