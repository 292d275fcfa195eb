#include "analysis/call_tree.h"

#include <stdlib.h>

struct merging {
    const struct tf_profile *profile;
    struct tf_call_tree tree;
    struct tf_map children; /* (parent, function) -> node */
    /* By function, for one rank: `workers` has the workers' time beneath it where it is their
     * outermost region, and main[0] the main thread's time in it. */
    struct tf_rank_time *outermost;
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

static void gather_worker(struct merging *merging, const struct tf_profile_thread *thread)
{
    uint32_t *tops = tf_allocate(thread->paths.count, sizeof *tops);
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        tops[i] = path->parent == TF_NONE ? path->function : tops[path->parent];
        tf_add_path_time(merging->profile, path, merging->outermost[tops[i]].workers);
    }
    free(tops);
}

static void add_rank_time(struct tf_rank_time *sum, const struct tf_rank_time *time)
{
    sum->worker_count = time->worker_count;
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++) {
        sum->main[activity] += time->main[activity];
        sum->workers[activity] += time->workers[activity];
    }
}

static void merge_rank_time(struct tf_cpu_time *all, const struct tf_rank_time *rank)
{
    struct tf_cpu_time time = tf_cpu_time_of(rank);
    if (time.elapsed > 0)
        tf_cpu_time_merge(all, &time);
}

/* A worker's paths begin at a parallel region, whoever started it. Its time there goes to the main
 * thread's paths to that region, in proportion to their own. */
static void rate_paths(struct merging *merging, const struct tf_profile_rank *rank,
                       const uint32_t *nodes)
{
    const struct tf_profile_thread *thread = rank->threads.at;
    struct tf_rank_time *times = tf_allocate(thread->paths.count, sizeof *times);
    struct tf_rank_time *functions = tf_allocate(merging->profile->functions.count, sizeof *times);
    struct tf_rank_time *outermost = merging->outermost;
    TF_EACH (path, thread->paths)
        outermost[path->function].main[0] += (double)path->inclusive;
    for (size_t i = thread->paths.count; i-- > 0;) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        const struct tf_rank_time *region = &outermost[path->function];
        double part = region->main[0] > 0 ? (double)path->inclusive / region->main[0] : 0;
        tf_add_path_time(merging->profile, path, times[i].main);
        times[i].worker_count = rank->workers;
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
            times[i].workers[activity] += part * region->workers[activity];
        if (path->parent != TF_NONE)
            add_rank_time(&times[path->parent], &times[i]);
        if (!(path->flags & TF_PATH_RECURSIVE))
            add_rank_time(&functions[path->function], &times[i]);
        merge_rank_time(&merging->tree.nodes.at[nodes[i]].time, &times[i]);
    }
    for (size_t i = 0; i < merging->profile->functions.count; i++)
        merge_rank_time(&merging->tree.functions[i], &functions[i]);
    free(functions);
    free(times);
}

struct tf_call_tree tf_merge_paths(const struct tf_profile *profile)
{
    struct merging merging = {.profile = profile};
    merging.tree.functions = tf_allocate(profile->functions.count, sizeof(struct tf_cpu_time));
    TF_EACH (rank, profile->ranks) {
        merging.outermost = tf_allocate(profile->functions.count, sizeof *merging.outermost);
        TF_EACH (thread, rank->threads)
            if (thread->is_worker)
                gather_worker(&merging, thread);
        TF_EACH (thread, rank->threads) {
            uint32_t *nodes = thread->counts ? merge_thread(&merging, thread) : NULL;
            if (nodes && thread == rank->threads.at && thread->index == 0)
                rate_paths(&merging, rank, nodes);
            free(nodes);
        }
        free(merging.outermost);
    }
    tf_map_free(&merging.children);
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

static int by_elapsed(const void *left, const void *right)
{
    const struct tf_tree_row *a = left, *b = right;
    TF_ORDER_BY(a->node->time.elapsed, b->node->time.elapsed);
    return 0;
}

tf_tree_rows tf_heavy_paths(const struct tf_call_tree *tree, double least)
{
    tf_tree_rows heavy = {0}, pending = {0}, rows = {0};
    TF_EACH (node, tree->nodes)
        if (node->time.elapsed >= least)
            TF_APPEND(heavy)->node = node;
    tf_sort(heavy.at, heavy.count, sizeof *heavy.at, by_elapsed);
    for (struct tf_tree_row row = {NULL, -1};;) {
        uint32_t index = row.node ? (uint32_t)(row.node - tree->nodes.at) : TF_NONE;
        TF_EACH (child, heavy)
            if (child->node->parent == index)
                *TF_APPEND(pending) = (struct tf_tree_row){child->node, row.depth + 1};
        if (pending.count == 0)
            break;
        row = pending.at[--pending.count];
        *TF_APPEND(rows) = row;
    }
    free(heavy.at);
    free(pending.at);
    return rows;
}
