#include "flush/tree/nodes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "image/format.h"

/* How far up a new node looks for its own region. */
#define MAX_SEARCH 2048U

struct node_key {
    uint32_t parent, region, flat;
};

static uint32_t add_node(struct tf_nodes *nodes, struct node_key key, uint32_t flags)
{
    uint32_t node = tf_table_add(&nodes->table, &key, sizeof key);
    *tf_node_at(nodes, node) =
        (struct tf_tree_node){.parent = key.parent, .region = key.region, .flags = flags};
    return node;
}

void tf_nodes_start(struct tf_nodes *nodes)
{
    *nodes = (struct tf_nodes){.table.value_size = sizeof(struct tf_tree_node)};
    add_node(nodes, (struct node_key){TF_NONE, TF_NONE, 0}, 0);
}

void tf_nodes_free(struct tf_nodes *nodes)
{
    tf_table_free(&nodes->table);
}

uint32_t tf_node_find(const struct tf_nodes *nodes, uint32_t parent, uint32_t region)
{
    struct node_key key = {parent, region, 0};
    return tf_table_find(&nodes->table, &key, sizeof key);
}

static bool is_inside(const struct tf_nodes *nodes, uint32_t node, uint32_t region)
{
    for (unsigned i = 0; i < MAX_SEARCH && node != TF_ROOT_NODE; i++) {
        const struct tf_tree_node *above = tf_node_at(nodes, node);
        if (above->region == region)
            return true;
        node = above->parent;
    }
    return false;
}

uint32_t tf_node_child(struct tf_nodes *nodes, uint32_t parent, uint32_t region, uint32_t flags)
{
    bool flat = flags & TF_PATH_FLAT;
    struct node_key key = {parent, region, flat ? flags & (TF_PATH_FLAT | TF_PATH_RECURSIVE) : 0};
    uint32_t node = tf_table_find(&nodes->table, &key, sizeof key);
    if (node != TF_NONE)
        return node;
    if (!flat)
        flags = (flags & ~(uint32_t)TF_PATH_RECURSIVE) |
                (is_inside(nodes, parent, region) ? TF_PATH_RECURSIVE : 0);
    node = add_node(nodes, key, flags | (flags & TF_NODE_SAMPLED ? TF_ESTIMATED_TIMES : 0));
    if (node == TF_NONE)
        return parent;
    tf_node_at(nodes, node)->next_sibling = tf_node_at(nodes, parent)->first_child;
    tf_node_at(nodes, parent)->first_child = node;
    return node;
}

uint64_t tf_node_move_time(struct tf_nodes *nodes, uint32_t from, uint32_t to, uint64_t ns)
{
    struct tf_tree_node *source = tf_node_at(nodes, from), *target = tf_node_at(nodes, to);
    ns = MIN(ns, source->exclusive_ns);
    if (ns && from != to) {
        source->exclusive_ns -= ns;
        target->exclusive_ns += ns;
        source->flags |= TF_ESTIMATED_EXCLUSIVE;
        target->flags |= TF_ESTIMATED_EXCLUSIVE;
    }
    return ns;
}

void tf_nodes_settle(struct tf_nodes *nodes, uint32_t flags)
{
    uint64_t *beneath = calloc(tf_node_count(nodes) + 1, sizeof *beneath), all = 0;
    nodes->table.failed |= !beneath;
    for (uint32_t i = tf_node_count(nodes); beneath && i-- > TF_ROOT_NODE + 1;) {
        struct tf_tree_node *node = tf_node_at(nodes, i);
        int64_t sum = (int64_t)(node->exclusive_ns + beneath[i] + (uint64_t)node->unlisted_ns);
        uint64_t inclusive = (uint64_t)MAX(sum, 0);
        node->flags |= inclusive == node->inclusive_ns ? 0 : flags;
        node->inclusive_ns = inclusive;
        beneath[node->parent] += inclusive;
        all += node->exclusive_ns;
    }
    struct tf_tree_node *root = tf_node_at(nodes, TF_ROOT_NODE);
    root->inclusive_ns = root->exclusive_ns + all;
    free(beneath);
}
