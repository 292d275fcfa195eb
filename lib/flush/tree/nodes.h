/* The call tree of one thread: measured calls, throttled functions and samples together.
 *
 * Time is only ever moved between its nodes, so the exclusive times keep adding up to the thread's
 * wall time. Inclusive times follow from them when the tree is settled. */
#ifndef TF_FLUSH_TREE_NODES_H
#define TF_FLUSH_TREE_NODES_H

#include "flush/containers/table.h"
#include "flush/tree/flags.h"

/* The node that has the time outside all regions. Its parent and its region are TF_NONE. */
#define TF_ROOT_NODE 0U

struct tf_tree_node {
    uint32_t parent; /* an earlier node */
    uint32_t region; /* an index into tf_flush.regions */
    uint32_t flags;  /* enum tf_path_flags, TF_PATH_OPEN and enum tf_node_flags */
    uint32_t first_child, next_sibling; /* TF_ROOT_NODE for none */
    uint64_t calls, samples;
    uint64_t exclusive_ns;
    uint64_t inclusive_ns; /* as of the last tf_nodes_settle */
    /* What was measured of `inclusive_ns` and is in no node at or beneath this one: the time of
     * callees on flat paths, and rounding. */
    int64_t unlisted_ns;
};

struct tf_nodes {
    struct tf_table table; /* of struct tf_tree_node. Whoever owns the tree checks `failed`. */
};

/* Makes the root. */
void tf_nodes_start(struct tf_nodes *nodes);
void tf_nodes_free(struct tf_nodes *nodes);

static inline uint32_t tf_node_count(const struct tf_nodes *nodes)
{
    return nodes->table.count;
}

/* The pointer goes stale when a node is added. */
static inline struct tf_tree_node *tf_node_at(const struct tf_nodes *nodes, uint32_t node)
{
    return tf_table_value(&nodes->table, node);
}

/* `child` is an index, and `node` a pointer that is read once. The body may add nodes. */
#define TF_FOR_EACH_CHILD(child, nodes, node)                                                      \
    for (uint32_t child = (node)->first_child; (child) != TF_ROOT_NODE;                            \
         (child) = tf_node_at(nodes, child)->next_sibling)

/* The child of `parent` for `region`, or TF_NONE. It does not find flat ones. */
uint32_t tf_node_find(const struct tf_nodes *nodes, uint32_t parent, uint32_t region);

/* The same, but a missing child is added, with `flags`. TF_PATH_FLAT asks for a flat child, and
 * only with that does TF_PATH_RECURSIVE count: any other node is recursive if its region is above
 * it. Returns `parent` if memory has run out. */
uint32_t tf_node_child(struct tf_nodes *nodes, uint32_t parent, uint32_t region, uint32_t flags);

/* Moves up to `ns` of exclusive time, marks it as an estimate at both ends, and says how much. */
uint64_t tf_node_move_time(struct tf_nodes *nodes, uint32_t from, uint32_t to, uint64_t ns);

/* Works out the inclusive times, and gives `flags` to each node where that is a change. The root's
 * is the time of the whole thread. */
void tf_nodes_settle(struct tf_nodes *nodes, uint32_t flags);

#endif
