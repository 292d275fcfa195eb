/* What a row of a thread's `tree` in the profile says of its numbers, beside enum tf_path_flags and
 * TF_PATH_OPEN. A region's totals use the first three too. The tools read them. */
#ifndef TF_FLUSH_TREE_FLAGS_H
#define TF_FLUSH_TREE_FLAGS_H

enum tf_node_flags {
    TF_ESTIMATED_CALLS = 8,
    TF_ESTIMATED_INCLUSIVE = 16,
    TF_ESTIMATED_EXCLUSIVE = 32,
    TF_NODE_SAMPLED = 64, /* known from unwound stacks alone, so it has no count of calls */

    TF_ESTIMATED_TIMES = TF_ESTIMATED_INCLUSIVE | TF_ESTIMATED_EXCLUSIVE,
    TF_ESTIMATED_ALL = TF_ESTIMATED_CALLS | TF_ESTIMATED_TIMES,
};

#endif
