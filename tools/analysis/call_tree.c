#include "analysis/call_tree.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/path_efficiency.h"

struct merging {
    const struct tf_profile *profile;
    struct tf_call_tree tree;
    struct tf_map children;                            /* (parent, function) -> node */
    TF_ARRAY(const struct tf_profile_rank *) rated_by; /* by node: the latest rank */
};

/* Returns the node of each path, to be freed. */
static uint32_t *merge_thread(struct merging *merging, const struct tf_profile_thread *thread)
{
    uint32_t *nodes = tf_allocate(thread->paths.count, sizeof *nodes);
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        uint32_t parent = path->parent == TF_NONE ? TF_NONE : nodes[path->parent];
        uint32_t flags = path->flags & (TF_PATH_RECURSIVE | TF_PATH_FLAT);
        uint64_t key = tf_pair(parent, path->function << 2 | flags);
        if ((nodes[i] = tf_map_get(&merging->children, key)) >= merging->tree.nodes.count) {
            nodes[i] = (uint32_t)merging->tree.nodes.count;
            *TF_APPEND(merging->tree.nodes) = (struct tf_call_node){
                .parent = parent, .function = path->function, .flags = flags | TF_NODE_SAMPLED};
            *TF_APPEND(merging->rated_by) = NULL;
            tf_map_put(&merging->children, key, nodes[i]);
        }
        struct tf_call_node *node = &merging->tree.nodes.at[nodes[i]];
        node->flags |= path->flags & TF_ESTIMATED_ALL;
        node->flags &= path->flags | ~(uint32_t)TF_NODE_SAMPLED;
        node->calls += path->calls;
        node->inclusive += path->inclusive;
        node->exclusive += path->exclusive;
    }
    return nodes;
}

/* False if the rank has no time there. */
static bool merge_rank_time(struct tf_cpu_time *all, const struct tf_rank_time *rank)
{
    struct tf_cpu_time time = tf_cpu_time_of(rank);
    if (time.elapsed > 0)
        tf_cpu_time_merge(all, &time);
    return time.elapsed > 0;
}

static void note_main_thread(struct merging *merging, const struct tf_profile_thread *thread,
                             const uint32_t *nodes)
{
    double *times = tf_allocate(thread->paths.count, sizeof *times);
    for (size_t i = thread->paths.count; i-- > 0;) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        struct tf_call_node *node = &merging->tree.nodes.at[nodes[i]];
        if (!merging->profile->functions.at[path->function].is_setup)
            times[i] += (double)path->exclusive;
        node->on_main_thread = MAX(node->on_main_thread, times[i]);
        if (path->parent != TF_NONE)
            times[path->parent] += times[i];
    }
    free(times);
}

static void merge_rank(struct merging *merging, const struct tf_profile_rank *rank)
{
    struct tf_path_times times = tf_path_times_of(merging->profile, rank);
    TF_EACH (thread, rank->threads) {
        const struct tf_rank_time *paths = times.paths[thread - rank->threads.at];
        uint32_t *nodes = thread->counts ? merge_thread(merging, thread) : NULL;
        if (nodes && thread->index == 0)
            note_main_thread(merging, thread, nodes);
        /* The workers of a team share their nodes, and each has the time of the whole team. */
        for (size_t i = 0; nodes && paths && i < thread->paths.count; i++)
            if (merging->rated_by.at[nodes[i]] != rank &&
                merge_rank_time(&merging->tree.nodes.at[nodes[i]].time, &paths[i]))
                merging->rated_by.at[nodes[i]] = rank;
        free(nodes);
    }
    for (size_t i = 0; i < merging->profile->functions.count; i++)
        merge_rank_time(&merging->tree.functions[i], &times.functions[i]);
    tf_path_times_free(&times);
}

struct tf_call_tree tf_merge_paths(const struct tf_profile *profile)
{
    struct merging merging = {.profile = profile};
    merging.tree.functions = tf_allocate(profile->functions.count, sizeof(struct tf_cpu_time));
    TF_EACH (rank, profile->ranks)
        if (!rank->missing)
            merge_rank(&merging, rank);
    tf_map_free(&merging.children);
    free((void *)merging.rated_by.at);
    return merging.tree;
}

void tf_call_tree_free(struct tf_call_tree *tree)
{
    free(tree->nodes.at);
    free(tree->functions);
}

bool tf_is_rated(const struct tf_profile_function *function, const struct tf_cpu_time *time)
{
    return function->activity != TF_ACTIVITY_MPI && function->activity != TF_ACTIVITY_OPENMP_WAIT &&
           time->ranks > 0;
}

double *tf_times_beneath(const struct tf_call_tree *tree)
{
    double *times = tf_allocate(tree->nodes.count, sizeof *times);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        times[i] += (double)tree->nodes.at[i].exclusive;
        if (tree->nodes.at[i].parent != TF_NONE)
            times[tree->nodes.at[i].parent] += times[i];
    }
    return times;
}

static int by_weight(const void *left, const void *right)
{
    const struct tf_tree_row *a = left, *b = right;
    TF_ORDER_BY(a->weight, b->weight);
    TF_ORDER_BY(b->node, a->node);
    return 0;
}

/* Lists of children. The roots are those of a node after the last. */
struct siblings {
    uint32_t first_child, next;
};

/* Adds the rows beneath a caller, the last to be shown first. */
static void push_callees(tf_tree_rows *pending, const struct tf_call_tree *tree,
                         const struct siblings *links, uint32_t first, const double *weights,
                         double least, int depth)
{
    struct tf_tree_row rest = {.depth = depth};
    for (uint32_t i = first; i != TF_NONE; i = links[i].next)
        if (weights[i] < least) {
            rest.weight += weights[i];
            rest.count++;
            rest.estimate |= tree->nodes.at[i].flags & TF_ESTIMATED_INCLUSIVE;
        }
    if (rest.count && rest.weight >= least)
        *TF_APPEND(*pending) = rest;
    size_t start = pending->count;
    for (uint32_t i = first; i != TF_NONE; i = links[i].next)
        if (weights[i] >= least)
            *TF_APPEND(*pending) = (struct tf_tree_row){
                .node = &tree->nodes.at[i], .depth = depth, .weight = weights[i]};
    if (pending->count > start)
        tf_sort(pending->at + start, pending->count - start, sizeof *pending->at, by_weight);
}

tf_tree_rows tf_heavy_paths(const struct tf_call_tree *tree, const double *weights, double least)
{
    uint32_t count = (uint32_t)tree->nodes.count;
    struct siblings *links = tf_allocate(count + 1, sizeof *links);
    memset(links, 0xff, (count + 1) * sizeof *links);
    for (uint32_t i = 0; i < count; i++) {
        struct siblings *parent = &links[MIN(tree->nodes.at[i].parent, count)];
        links[i].next = parent->first_child;
        parent->first_child = i;
    }
    tf_tree_rows pending = {0}, rows = {0};
    push_callees(&pending, tree, links, links[count].first_child, weights, least, 0);
    while (tree->nodes.at && pending.count) {
        struct tf_tree_row row = pending.at[--pending.count];
        *TF_APPEND(rows) = row;
        if (row.node)
            push_callees(&pending, tree, links, links[row.node - tree->nodes.at].first_child,
                         weights, least, row.depth + 1);
    }
    free(links);
    free(pending.at);
    return rows;
}
