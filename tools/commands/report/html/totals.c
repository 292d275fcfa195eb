#include "commands/report/html/totals.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/call_tree.h"
#include "analysis/outside.h"
#include "commands/report/html/values.h"
#include "common/text.h"

#define MOST_PATHS 8000U
#define MOST_DEPTH 64U
#define LONGEST_PATH 400U

json_t *tf_page_efficiency(struct tf_efficiency efficiency, struct tf_parallelism parallelism)
{
    json_t *object = tf_page_pack("{}");
    if (parallelism.ranks || parallelism.threads)
        tf_page_set(object, "parallel", tf_page_real(efficiency.parallel));
    if (parallelism.ranks) {
        tf_page_set(object, "mpi_load_balance", tf_page_real(efficiency.mpi_load_balance));
        tf_page_set(object, "mpi_communication", tf_page_real(efficiency.mpi_communication));
    }
    if (parallelism.threads)
        tf_page_set(object, "openmp_parallel", tf_page_real(efficiency.openmp_parallel));
    return object;
}

static json_t *describe(const struct tf_call_node *node, const struct tf_profile_function *function,
                        struct tf_parallelism parallelism)
{
    if (!tf_is_rated(function, &node->time))
        parallelism = (struct tf_parallelism){0};
    return tf_page_pack("{si so so so so}", "estimated",
                        (int)((node->flags & TF_ESTIMATED_ALL) / TF_ESTIMATED_CALLS), "calls",
                        tf_page_count(node->calls), "total", tf_page_count(node->inclusive), "self",
                        tf_page_count(node->exclusive), "efficiency",
                        tf_page_efficiency(tf_efficiency_of(&node->time, 0), parallelism));
}

static json_t *source_of(const struct tf_profile_function *function)
{
    char *place = tf_format(function->line ? "%s:%u" : "%s", function->file, function->line);
    json_t *text = tf_page_text(place, LONGEST_PATH);
    free(place);
    return text;
}

static struct tf_profile_function sum_of_others(const struct tf_catalog *catalog)
{
    struct tf_profile_function sum = {
        .name = "(other functions)", .file = "", .class_ = TF_CLASS_FUNCTION};
    for (size_t i = catalog->others; i < catalog->profile->functions.count; i++) {
        const struct tf_profile_function *function =
            &catalog->profile->functions.at[catalog->functions[i]];
        sum.estimated |= function->estimated & TF_ESTIMATED_CALLS;
        sum.estimated |= tf_exclusive_is_estimated(function) ? TF_ESTIMATED_TIMES : 0;
        sum.calls += function->calls;
        sum.inclusive = sum.exclusive += function->exclusive;
    }
    return sum;
}

static json_t *list_regions(const struct tf_catalog *catalog, const struct tf_call_tree *tree,
                            struct tf_parallelism parallelism)
{
    struct tf_profile_function others = sum_of_others(catalog);
    size_t limit = tf_catalog_name_limit(catalog);
    json_t *regions = tf_page_pack("[]");
    for (uint32_t entry = 0; entry <= catalog->others; entry++) {
        const struct tf_profile_function *function = &others;
        struct tf_call_node totals = {0};
        if (entry < catalog->others) {
            function = &catalog->profile->functions.at[catalog->functions[entry]];
            totals.time = tree->functions[catalog->functions[entry]];
        }
        totals.flags = function->estimated;
        totals.calls = function->calls;
        totals.inclusive = function->inclusive;
        totals.exclusive = function->exclusive;
        json_t *region = describe(&totals, function, parallelism);
        tf_page_set(region, "name", tf_page_text(function->name, limit));
        tf_page_set(region, "source", source_of(function));
        tf_page_set(region, "class", json_string(tf_class_name(function->class_)));
        tf_page_set(region, "activity", json_string(tf_activity_name(function->activity)));
        tf_page_set(region, "throttled", json_boolean(function->throttled));
        if (function->has_error)
            tf_page_set(region, "errors",
                        tf_page_pack("{so so}", "time", tf_page_count(function->time_error),
                                     "calls", tf_page_count(function->calls_error)));
        if (function->stalls)
            tf_page_set(region, "stalls",
                        tf_page_pack("{so so}", "count", tf_page_count(function->stalls), "time",
                                     tf_page_count(function->stalled_time)));
        tf_page_add(regions, region);
    }
    return regions;
}

struct weighed {
    uint32_t node;
    uint64_t weight; /* its own time and that of all paths beneath, so never above its parent's */
};

static int by_weight(const void *left, const void *right)
{
    const struct weighed *a = left, *b = right;
    TF_ORDER_BY(b->weight, a->weight);
    TF_ORDER_BY(a->node, b->node);
    return 0;
}

static json_t *list_paths(const struct tf_catalog *catalog, const struct tf_call_tree *tree,
                          struct tf_parallelism parallelism)
{
    size_t count = tree->nodes.count;
    struct weighed *order = tf_allocate(count, sizeof *order);
    uint32_t *places = tf_allocate(count, sizeof *places);
    for (size_t i = count; i-- > 0;) {
        order[i].node = (uint32_t)i;
        order[i].weight += tree->nodes.at[i].exclusive;
        if (tree->nodes.at[i].parent != TF_NONE)
            order[tree->nodes.at[i].parent].weight += order[i].weight;
    }
    tf_sort(order, count, sizeof *order, by_weight);
    json_t *paths = tf_page_pack("[]");
    for (uint32_t place = 0; place < count && place < MOST_PATHS; place++) {
        const struct tf_call_node *node = &tree->nodes.at[order[place].node];
        uint32_t entry = tf_catalog_entry(catalog, node->function);
        json_t *path = describe(node, &catalog->profile->functions.at[node->function], parallelism);
        places[order[place].node] = place;
        tf_page_set(path, "parent",
                    json_integer(node->parent == TF_NONE ? -1 : (json_int_t)places[node->parent]));
        tf_page_set(path, "region", json_integer(entry));
        tf_page_set(path, "beneath", tf_page_count(order[place].weight - node->exclusive));
        tf_page_add(paths, path);
    }
    free(places);
    free(order);
    return paths;
}

/* Empty if it cannot be known: a folded or flat path does not tell the depth of its calls, nor
 * does one with estimated calls. Sampled callers are no levels of the timeline. */
static json_t *count_by_depth(const struct tf_call_tree *tree)
{
    uint64_t calls[MOST_DEPTH] = {0};
    uint32_t *depths = tf_allocate(tree->nodes.count, sizeof *depths), used = 0;
    bool known = true;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct tf_call_node *node = &tree->nodes.at[i];
        if (node->parent != TF_NONE)
            depths[i] =
                depths[node->parent] + (depths[node->parent] < MOST_DEPTH - 1 &&
                                        !(tree->nodes.at[node->parent].flags & TF_NODE_SAMPLED));
        calls[depths[i]] += node->calls;
        used = depths[i] < used || !node->calls ? used : depths[i] + 1;
        known &= !node->calls ||
                 !(node->flags & (TF_PATH_RECURSIVE | TF_PATH_FLAT | TF_ESTIMATED_CALLS));
    }
    json_t *counts = tf_page_pack("[]");
    for (uint32_t depth = 0; known && depth < used; depth++)
        tf_page_add(counts, tf_page_count(calls[depth]));
    free(depths);
    return counts;
}

/* Each is a path, with a region that has only its name. */
static void add_outside(json_t *regions, json_t *paths, struct tf_outside outside)
{
    if (!outside.time)
        return;
    const struct tf_profile_function none = {0};
    json_t *path =
        describe(&(struct tf_call_node){.flags = outside.estimated ? TF_ESTIMATED_TIMES : 0,
                                        .inclusive = outside.time,
                                        .exclusive = outside.time},
                 &none, (struct tf_parallelism){0});
    tf_page_set(path, "parent", json_integer(-1));
    tf_page_set(path, "region", tf_page_count(json_array_size(regions)));
    tf_page_set(path, "beneath", json_integer(0));
    tf_page_add(paths, path);
    json_t *region = describe(&(struct tf_call_node){0}, &none, (struct tf_parallelism){0});
    tf_page_set(region, "name", json_string(outside.name));
    tf_page_set(region, "source", json_string(""));
    tf_page_set(region, "class", json_string(""));
    tf_page_set(region, "activity", json_string("outside"));
    tf_page_set(region, "throttled", json_false());
    tf_page_add(regions, region);
}

void tf_page_totals(json_t *page, const struct tf_catalog *catalog,
                    const struct tf_overview *overview)
{
    struct tf_parallelism parallelism = overview->parallelism;
    struct tf_call_tree tree = tf_merge_paths(catalog->profile);
    json_t *paths = list_paths(catalog, &tree, parallelism);
    tf_page_set(page, "efficiency", tf_page_efficiency(overview->efficiency, parallelism));
    json_t *regions = list_regions(catalog, &tree, parallelism);
    tf_page_set(page, "pathsLeftOut", tf_page_count(tree.nodes.count - json_array_size(paths)));
    for (unsigned which = 0; which < TF_OUTSIDE_N; which++)
        add_outside(regions, paths, tf_time_outside(catalog->profile, which));
    tf_page_set(page, "wholeTime", tf_page_count(tf_whole_time(catalog->profile)));
    tf_page_set(page, "regions", regions);
    tf_page_set(page, "paths", paths);
    tf_page_set(page, "seenByDepth", count_by_depth(&tree));
    tf_call_tree_free(&tree);
}
