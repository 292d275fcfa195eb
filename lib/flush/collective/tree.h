/* Collective operations over a tf_transport, each in log2(ranks) rounds. All ranks call each.
 * They run along the tree of base/binomial.h, so data combines in rank order.
 *
 * A rank that runs out of memory still sends and receives all that the others wait for. It sets
 * `failed`, and the flush stops at its next tf_agree. */
#ifndef TF_FLUSH_COLLECTIVE_TREE_H
#define TF_FLUSH_COLLECTIVE_TREE_H

#include "flush/collective/transport.h"
#include "flush/containers/table.h"

struct tf_tree {
    struct tf_transport *transport; /* null if there is one rank */
    uint32_t rank;
    uint32_t ranks;
    bool failed;
};

/* Adds `from`, which comes from higher ranks, to `into`. */
typedef void tf_combine(void *into, const void *from);

/* A tf_combine for one uint64_t. */
void tf_combine_max(void *into, const void *from);
void tf_combine_sum(void *into, const void *from);

/* `size` is at most TF_MAX_VALUE_SIZE. tf_tree_reduce leaves the result on rank 0 only. */
void tf_tree_reduce(struct tf_tree *tree, void *value, size_t size, tf_combine *combine);
void tf_allreduce(struct tf_tree *tree, void *value, size_t size, tf_combine *combine);
void tf_broadcast(struct tf_tree *tree, void *data, size_t size);

/* The lowest rank on which `condition` holds, or TF_NONE. */
uint32_t tf_lowest_rank(struct tf_tree *tree, bool condition);

/* Rank 0 gets the keys of all ranks. Values of equal keys are combined; without `combine` the
 * lowest rank's wins. Other ranks gain the entries of their subtree, after their own. */
void tf_merge(struct tf_tree *tree, struct tf_table *table, tf_combine *combine);

/* As tf_merge, but `trim` may take entries out each time that those of other ranks have come in. */
typedef void tf_trimmer(struct tf_table *table);
void tf_merge_trimmed(struct tf_tree *tree, struct tf_table *table, tf_combine *combine,
                      tf_trimmer *trim);

/* As tf_merge, and each rank learns the id and the combined value of the entries that it has. */
void tf_unify(struct tf_tree *tree, struct tf_table *table, tf_combine *combine);

/* Items are aligned to 8. */
typedef void tf_consume(void *context, const void *item, size_t size);

/* A streaming gather: it sends items to rank 0, which consumes them in rank order. No rank holds
 * more than a few at a time. Start with the first three fields set; do nothing else collective
 * before closing it. */
struct tf_funnel {
    struct tf_tree *tree;
    tf_consume *consume;
    void *context;
    struct tf_bytes batch;
};
void tf_funnel_put(struct tf_funnel *funnel, const void *item, size_t size);
void tf_funnel_close(struct tf_funnel *funnel);

/* A sparse all-to-all, whose receivers do not know who sends. tf_post adds a packet to `outbox`,
 * which starts zeroed; tf_deliver consumes each on its rank and frees `outbox`. Packets from one
 * rank to another keep their order. A packet does not say who sent it, unless its contents do. */
void tf_post(struct tf_bytes *outbox, uint32_t to, const void *packet, size_t size);
void tf_deliver(struct tf_tree *tree, struct tf_bytes *outbox, tf_consume *consume, void *context);

#endif
