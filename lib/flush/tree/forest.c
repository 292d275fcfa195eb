#include "flush/tree/forest.h"

#include <stdlib.h>

#include "flush/job/paths.h"
#include "flush/state/part.h"

struct tf_forest {
    struct tf_table places;  /* from a path's tf_ref to its struct tf_node_place */
    struct tf_nodes trees[]; /* as tf_flush.locations */
};

struct tf_nodes *tf_nodes_of(const struct tf_flush *flush, const struct tf_location *location)
{
    return flush->forest ? &flush->forest->trees[location - flush->locations] : NULL;
}

struct tf_node_place tf_node_of_path(const struct tf_flush *flush, tf_ref path)
{
    const struct tf_table *places = flush->forest ? &flush->forest->places : NULL;
    uint32_t index = places ? tf_table_find(places, &path, sizeof path) : TF_NONE;
    return index == TF_NONE ? (struct tf_node_place){NULL, TF_ROOT_NODE}
                            : *(const struct tf_node_place *)tf_table_value(places, index);
}

const struct tf_nodes *tf_nodes_if_estimated(const struct tf_flush *flush,
                                             const struct tf_location *location)
{
    const struct tf_nodes *nodes = tf_nodes_of(flush, location);
    /* Even an empty one says that the samples are in other trees: see image/samples.h. */
    if (location->kind == TF_THREAD_SAMPLES && flush->image.header.version >= 5)
        return nodes;
    for (uint32_t i = 0; nodes && i < tf_node_count(nodes); i++)
        if (tf_node_at(nodes, i)->flags & TF_ESTIMATED_ALL)
            return nodes;
    return NULL;
}

static void note_place(struct tf_forest *forest, tf_ref path, struct tf_node_place place)
{
    uint32_t index = tf_table_add(&forest->places, &path, sizeof path);
    *(struct tf_node_place *)tf_table_value(&forest->places, index) = place;
}

/* The inclusive time of a caller path was not measured, and that of a folded path counts each
 * level again. Both get the sum of what is listed beneath them. */
static void keep_measured_inclusive(struct tf_nodes *nodes, const struct tf_paths *paths,
                                    const uint32_t *node_of)
{
    uint64_t *beneath = tf_flush_alloc(paths->flush, paths->count, sizeof *beneath);
    for (uint32_t i = paths->count; beneath && i-- > 0;) {
        struct tf_path_totals path = tf_paths_get(paths, i);
        uint64_t listed = path.exclusive_ns + beneath[i];
        uint64_t inclusive =
            path.is_caller || (path.flags & TF_PATH_RECURSIVE) ? listed : path.inclusive_ns;
        struct tf_tree_node *node = tf_node_at(nodes, node_of[i]);
        node->unlisted_ns = (int64_t)((uint64_t)node->unlisted_ns + inclusive - listed);
        if (path.parent != TF_NONE)
            beneath[path.parent] += inclusive;
    }
    free(beneath);
}

static void plant(struct tf_flush *flush, struct tf_location *location)
{
    struct tf_nodes *nodes = tf_nodes_of(flush, location);
    struct tf_paths paths;
    tf_paths_open_with_callers(&paths, flush, location);
    tf_node_at(nodes, TF_ROOT_NODE)->exclusive_ns = paths.outside_ns;
    note_place(flush->forest, paths.root, (struct tf_node_place){location, TF_ROOT_NODE});
    uint32_t *node_of = tf_flush_alloc(flush, paths.count, sizeof *node_of);
    for (uint32_t i = 0; node_of && i < paths.count; i++) {
        struct tf_path_totals path = tf_paths_get(&paths, i);
        uint32_t parent = path.parent == TF_NONE ? TF_ROOT_NODE : node_of[path.parent];
        node_of[i] = tf_node_child(nodes, parent, path.region->index,
                                   path.flags | (path.is_caller ? TF_NODE_SAMPLED : 0));
        struct tf_tree_node *node = tf_node_at(nodes, node_of[i]);
        node->calls += path.calls;
        node->exclusive_ns += path.exclusive_ns;
        /* A throttled function can be a measured path and a caller path in one place. */
        if (path.is_caller)
            node->flags |= TF_ESTIMATED_TIMES;
        else
            node->flags = (node->flags | path.flags) & ~(uint32_t)TF_NODE_SAMPLED;
        note_place(flush->forest, paths.refs[i], (struct tf_node_place){location, node_of[i]});
    }
    if (node_of)
        keep_measured_inclusive(nodes, &paths, node_of);
    free(node_of);
    tf_paths_close(&paths);
}

static bool needs_trees(const struct tf_flush *flush)
{
    for (uint32_t i = 0; i < flush->location_count; i++)
        if (flush->locations[i].kind == TF_THREAD_SAMPLES || flush->locations[i].has_callers)
            return true;
    for (uint32_t i = 0; i < flush->regions.count; i++)
        if (tf_totals_of(flush, i)->throttled)
            return true;
    return false;
}

static void settle(struct tf_flush *flush, uint32_t flags)
{
    for (uint32_t i = 0; i < flush->location_count; i++) {
        tf_nodes_settle(&flush->forest->trees[i], flags);
        flush->tree.failed |= flush->forest->trees[i].table.failed;
    }
}

struct region_times {
    uint64_t inclusive_ns, exclusive_ns;
};

static void sum_tree(struct tf_flush *flush, const struct tf_nodes *nodes,
                     struct region_times *sums)
{
    for (uint32_t i = TF_ROOT_NODE + 1; i < tf_node_count(nodes); i++) {
        const struct tf_tree_node *node = tf_node_at(nodes, i);
        if (node->region >= flush->regions.count)
            continue;
        struct tf_region_totals *totals = tf_totals_of(flush, node->region);
        sums[node->region].exclusive_ns += node->exclusive_ns;
        sums[node->region].inclusive_ns += node->flags & TF_PATH_RECURSIVE ? 0 : node->inclusive_ns;
        totals->samples += node->samples;
        if ((node->flags & TF_NODE_SAMPLED) && node->inclusive_ns)
            totals->estimated |= TF_ESTIMATED_TIMES;
    }
}

/* A total that is still the measured one is exact, however it is split over the nodes now. */
static void correct_totals(struct tf_flush *flush)
{
    struct region_times *sums = tf_flush_alloc(flush, flush->regions.count, sizeof *sums);
    for (uint32_t i = 0; sums && i < flush->location_count; i++)
        sum_tree(flush, &flush->forest->trees[i], sums);
    for (uint32_t i = 0; sums && i < flush->regions.count; i++) {
        struct tf_region_totals *totals = tf_totals_of(flush, i);
        if (totals->throttled)
            totals->estimated |= TF_ESTIMATED_ALL;
        if (totals->inclusive_ns != sums[i].inclusive_ns)
            totals->estimated |= TF_ESTIMATED_INCLUSIVE;
        if (totals->exclusive_ns != sums[i].exclusive_ns)
            totals->estimated |= TF_ESTIMATED_EXCLUSIVE;
        totals->inclusive_ns = sums[i].inclusive_ns;
        totals->exclusive_ns = sums[i].exclusive_ns;
    }
    free(sums);
}

void tf_forest_grow(struct tf_flush *flush)
{
    size_t size = sizeof *flush->forest + flush->location_count * sizeof(struct tf_nodes);
    if (!needs_trees(flush) || !(flush->forest = tf_flush_alloc(flush, 1, size)))
        return;
    flush->forest->places.value_size = sizeof(struct tf_node_place);
    for (uint32_t i = 0; i < flush->location_count; i++) {
        tf_nodes_start(&flush->forest->trees[i]);
        if (tf_has_calls(flush->locations[i].kind))
            plant(flush, &flush->locations[i]);
    }
    flush->tree.failed |= flush->forest->places.failed;
    settle(flush, 0);
    TF_CALL_PARTS(flush, add_estimates, flush);
    settle(flush, TF_ESTIMATED_INCLUSIVE);
    TF_CALL_PARTS(flush, add_samples, flush);
    settle(flush, TF_ESTIMATED_INCLUSIVE);
    TF_CALL_PARTS(flush, regroup, flush);
    settle(flush, TF_ESTIMATED_INCLUSIVE);
    correct_totals(flush);
    tf_release_image(flush);
}

void tf_forest_free(struct tf_flush *flush)
{
    if (!flush->forest)
        return;
    for (uint32_t i = 0; i < flush->location_count; i++)
        tf_nodes_free(&flush->forest->trees[i]);
    tf_table_free(&flush->forest->places);
    free(flush->forest);
}
