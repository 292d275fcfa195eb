#include "hooks/sample/flush_graft.h"

#include <stdlib.h>

#include "flush/job/paths.h"
#include "flush/tree/forest.h"
#include "image/samples.h"

/* Samples that stand for much less time than was measured have missed something, as when sampling
 * ended early. They are scaled by so much at most, with a few samples more for chance. */
#define MOST_SCALE 1.5
#define CHANCE_SAMPLES 4.0

enum weight_kind { OF_USER, OF_KERNEL, OF_BLOCKED, WEIGHT_KINDS };

/* The samples that share one node's measured time. */
struct pool {
    double ns, samples;
    double weights[WEIGHT_KINDS];
};

/* Where a path of samples goes. */
struct graft {
    struct tf_location *location;
    uint32_t node, source; /* the second has its time so far */
    uint32_t entered;      /* a region that it is in but has no node for, or TF_NONE */
    enum weight_kind kind;
    double weight;
};

struct grafting {
    struct tf_flush *flush;
    struct tf_table grafts; /* by the path's tf_ref */
    struct tf_table pools;  /* by the location's index and the source */
    struct tf_sample_count count;
};

static struct pool *pool_of(struct grafting *grafting, const struct graft *graft)
{
    uint32_t key[] = {graft->location->index, graft->source};
    return tf_table_value(&grafting->pools, tf_table_add(&grafting->pools, key, sizeof key));
}

static enum weight_kind kind_of(struct tf_flush *flush, const struct tf_path *path)
{
    const struct tf_region *region = TF_IMAGE_AT(&flush->image, path->region, struct tf_region);
    unsigned flags = region ? region->flags : 0;
    return flags & TF_REGION_BLOCKED ? OF_BLOCKED : flags & TF_REGION_KERNEL ? OF_KERNEL : OF_USER;
}

/* A function with hooks can be inside the anchor for three reasons. It is throttled: then it has
 * its own estimate, which the samples beneath it share. It has jumped to code without hooks, which
 * ended its call: then that code's time is added to it. Or it is just before its entry hook, or in
 * that. */
static void descend(struct tf_flush *flush, struct graft *graft, uint32_t region,
                    const struct tf_region *stored)
{
    struct tf_nodes *nodes = tf_nodes_of(flush, graft->location);
    const struct tf_region_totals *totals = tf_totals_of(flush, region);
    if (graft->entered != TF_NONE && stored->address)
        graft->node = tf_node_child(nodes, graft->node, graft->entered, TF_NODE_SAMPLED);
    graft->entered = totals->calls && !totals->throttled ? region : TF_NONE;
    if (graft->entered != TF_NONE)
        return;
    uint32_t estimated = totals->throttled ? tf_node_find(nodes, graft->source, region) : TF_NONE;
    if (estimated != TF_NONE && (tf_node_at(nodes, estimated)->flags & TF_ESTIMATED_CALLS))
        graft->node = graft->source = estimated;
    else
        graft->node = tf_node_child(nodes, graft->node, region, TF_NODE_SAMPLED);
}

/* Its location is null if the path has no place: it is from before there were anchors. */
static struct graft place(struct grafting *grafting, struct tf_location *location,
                          const struct tf_path *path)
{
    struct tf_flush *flush = grafting->flush;
    if (path->key & TF_SAMPLE_ANCHOR) {
        struct tf_node_place anchor = tf_node_of_path(flush, (tf_ref)path->key);
        return (struct graft){.location = anchor.location ? anchor.location : location,
                              .node = anchor.node,
                              .source = anchor.node,
                              .entered = TF_NONE};
    }
    uint32_t parent = tf_table_find(&grafting->grafts, &path->parent, sizeof path->parent);
    const struct tf_region_use *use = tf_region_use_at(flush, path->region);
    if (parent == TF_NONE || !use)
        return (struct graft){0};
    struct graft graft = *(struct graft *)tf_table_value(&grafting->grafts, parent);
    descend(flush, &graft, use->index, TF_IMAGE_AT(&flush->image, path->region, struct tf_region));
    return graft;
}

/* A thread waits for a CPU wherever it runs. */
static double wall_time_per_cpu_time(struct tf_flush *flush, struct tf_list list)
{
    double cpu = 0, waited = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        const struct tf_path *path = TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_path);
        waited += path->parent ? 0 : (double)path->inclusive;
        cpu += kind_of(flush, path) == OF_BLOCKED ? 0 : (double)path->exclusive;
    }
    return cpu > 0 ? 1 + waited / cpu : 1;
}

static void place_location(struct grafting *grafting, struct tf_location *location)
{
    struct tf_flush *flush = grafting->flush;
    struct tf_list list = TF_LIST(flush, location->thread->paths, struct tf_path);
    double stretch = wall_time_per_cpu_time(flush, list);
    for (uint32_t i = 0; i < list.count; i++) {
        const struct tf_path *path = TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_path);
        struct graft graft = place(grafting, location, path);
        if (!graft.location)
            continue;
        graft.kind = kind_of(flush, path);
        uint64_t ns = tf_duration_ns(&flush->time, path->exclusive);
        graft.weight = (double)ns * (graft.kind == OF_BLOCKED ? 1 : stretch);
        if (graft.kind != OF_BLOCKED) {
            grafting->count.samples += path->calls;
            grafting->count.cpu_ns += ns;
        }
        uint32_t index = tf_table_add(&grafting->grafts, &list.refs[i], sizeof *list.refs);
        *(struct graft *)tf_table_value(&grafting->grafts, index) = graft;

        struct tf_nodes *nodes = tf_nodes_of(flush, graft.location);
        tf_node_at(nodes, graft.node)->samples += path->calls;
        /* Of a thread that no hook has seen, nothing was measured. */
        if (graft.location == location)
            tf_node_at(nodes, TF_ROOT_NODE)->exclusive_ns += (uint64_t)MIN(graft.weight, 0x1p56);
        struct pool *pool = pool_of(grafting, &graft);
        pool->ns = (double)tf_node_at(nodes, graft.source)->exclusive_ns;
        pool->samples += (double)path->calls;
        pool->weights[graft.kind] += graft.weight;
    }
    free(list.refs);
}

/* Time in the kernel is noticed only at the next sample, which may be in another anchor. So it
 * counts as far as the measured time leaves room for it. */
static double scale_of(const struct pool *pool, enum weight_kind kind)
{
    double certain = pool->weights[OF_USER] + pool->weights[OF_BLOCKED];
    double kernel = MAX(MIN(pool->weights[OF_KERNEL], pool->ns - certain), 0);
    if (certain + kernel <= 0 || pool->weights[kind] <= 0)
        return 0;
    double scale =
        MIN(pool->ns / (certain + kernel), MOST_SCALE + CHANCE_SAMPLES / MAX(pool->samples, 1));
    return kind == OF_KERNEL ? scale * kernel / pool->weights[OF_KERNEL] : scale;
}

struct tf_sample_count tf_samples_graft(struct tf_flush *flush)
{
    struct grafting grafting = {flush, .grafts.value_size = sizeof(struct graft),
                                .pools.value_size = sizeof(struct pool)};
    for (uint32_t i = 0; i < flush->location_count; i++)
        if (flush->locations[i].kind == TF_THREAD_SAMPLES)
            place_location(&grafting, &flush->locations[i]);
    flush->tree.failed |= grafting.grafts.failed || grafting.pools.failed;
    for (uint32_t i = 0; !flush->tree.failed && i < grafting.grafts.count; i++) {
        const struct graft *graft = tf_table_value(&grafting.grafts, i);
        double ns = graft->weight * scale_of(pool_of(&grafting, graft), graft->kind);
        tf_node_move_time(tf_nodes_of(flush, graft->location), graft->source, graft->node,
                          (uint64_t)MIN(ns + 0.5, 0x1p62));
    }
    tf_table_free(&grafting.grafts);
    tf_table_free(&grafting.pools);
    return grafting.count;
}
