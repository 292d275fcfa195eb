#include "flush/json/profile.h"

#include <stdlib.h>

#include "flush/job/clock.h"
#include "flush/job/outcome.h"
#include "flush/job/paths.h"
#include "flush/json/json.h"
#include "flush/json/summary.h"
#include "flush/state/directory.h"
#include "flush/state/part.h"
#include "flush/tree/forest.h"

static void write_header(struct tf_flush *flush, struct tf_json *json)
{
    tf_json_open(json, NULL, '{');
    tf_json_uint(json, "format", TF_OUTPUT_FORMAT);
    tf_json_string(json, "kind", "tracefit-profile");
    tf_json_string(json, "program", flush->outcome->program);
    tf_json_uint(json, "ranks", flush->tree.ranks);
    tf_json_bool(json, "complete", tf_job_is_complete(&flush->job));
    tf_json_uint(json, "duration_ns", flush->job.end_ns - flush->job.start_ns);
    TF_CALL_PARTS(flush, add_json, flush, json, TF_IN_PROFILE_HEADER, 0);
    tf_json_close(json, '}');
}

static void write_regions(struct tf_flush *flush, struct tf_json *json)
{
    tf_json_open(json, NULL, '{');
    tf_json_open(json, "regions", '[');
    for (uint32_t id = 0; id < flush->regions.count; id++) {
        const struct tf_region_value *value = tf_table_value(&flush->regions, id);
        tf_json_open(json, NULL, '{');
        tf_summary_describe_region(flush, json, id);
        tf_json_string(json, "activity", tf_activity_name(value->activity));
        TF_CALL_PARTS(flush, add_json, flush, json, TF_IN_PROFILE_REGION, id);
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
    tf_json_close(json, '}');
}

static void write_path(struct tf_json *json, uint32_t region, struct tf_path_totals path)
{
    tf_json_open(json, NULL, '[');
    if (path.parent == TF_NONE)
        tf_json_literal(json, NULL, "-1");
    else
        tf_json_uint(json, NULL, path.parent);
    tf_json_uint(json, NULL, region);
    tf_json_uint(json, NULL, path.calls);
    tf_json_uint(json, NULL, path.inclusive_ns);
    tf_json_uint(json, NULL, path.exclusive_ns);
    tf_json_uint(json, NULL, path.flags);
    tf_json_close(json, ']');
}

/* Nodes that have been emptied are left out. */
static void write_tree(struct tf_flush *flush, struct tf_json *json, const struct tf_nodes *nodes)
{
    /* First whether a node is written, and then its position. */
    uint32_t *rows = tf_flush_alloc(flush, tf_node_count(nodes), sizeof *rows), count = 0;
    if (!rows)
        return;
    for (uint32_t i = tf_node_count(nodes); i-- > TF_ROOT_NODE + 1;) {
        const struct tf_tree_node *node = tf_node_at(nodes, i);
        rows[i] |= node->calls || node->inclusive_ns || node->exclusive_ns;
        rows[node->parent] |= rows[i];
    }
    rows[TF_ROOT_NODE] = TF_NONE;
    tf_json_open(json, "tree", '{');
    tf_json_uint(json, "outside_ns", tf_node_at(nodes, TF_ROOT_NODE)->exclusive_ns);
    tf_json_open(json, "paths", '[');
    for (uint32_t i = TF_ROOT_NODE + 1; i < tf_node_count(nodes); i++) {
        const struct tf_tree_node *node = tf_node_at(nodes, i);
        if (!rows[i])
            continue;
        rows[i] = count++;
        write_path(json, tf_table_id(&flush->regions, node->region),
                   (struct tf_path_totals){.parent = rows[node->parent],
                                           .flags = node->flags,
                                           .calls = node->calls,
                                           .inclusive_ns = node->inclusive_ns,
                                           .exclusive_ns = node->exclusive_ns});
    }
    free(rows);
    tf_json_close(json, ']');
    tf_json_close(json, '}');
}

static void write_thread(struct tf_flush *flush, struct tf_json *json, uint32_t index)
{
    const struct tf_location *location = &flush->locations[index];
    struct tf_paths paths;
    tf_paths_open(&paths, flush, location);
    tf_json_open(json, NULL, '{');
    tf_json_uint(json, "index", location->number);
    tf_json_uint(json, "location",
                 tf_is_in_archive(location) ? location->id : flush->locations->id);
    tf_json_string(json, "name", tf_table_key(&flush->strings, location->name));
    tf_json_string(json, "kind", tf_thread_kind_name(location->kind));
    tf_json_uint(json, "start_ns", tf_job_ns(flush, location->start));
    tf_json_uint(json, "end_ns", tf_job_ns(flush, location->end));
    tf_json_uint(json, "vacant_ns", paths.vacant_ns);
    tf_json_uint(json, "outside_ns", paths.outside_ns);
    tf_json_open(json, "paths", '[');
    for (uint32_t i = 0; i < paths.count; i++) {
        struct tf_path_totals path = tf_paths_get(&paths, i);
        write_path(json, path.region->id, path);
    }
    tf_json_close(json, ']');
    tf_paths_close(&paths);
    const struct tf_nodes *nodes = tf_nodes_if_estimated(flush, location);
    if (nodes)
        write_tree(flush, json, nodes);
    TF_CALL_PARTS(flush, add_json, flush, json, TF_IN_PROFILE_THREAD, index);
    tf_json_close(json, '}');
}

static void write_untimed(struct tf_flush *flush, struct tf_json *json)
{
    struct tf_list regions = TF_LIST(flush, flush->image.header.regions, struct tf_region);
    tf_json_open(json, "untimed", '[');
    for (uint32_t i = 0; i < regions.count; i++) {
        const struct tf_region *region =
            TF_IMAGE_AT(&flush->image, regions.refs[i], struct tf_region);
        const struct tf_region_use *use = region->untimed ? tf_region_use(flush, region->id) : NULL;
        if (!use)
            continue;
        tf_json_open(json, NULL, '[');
        tf_json_uint(json, NULL, use->id);
        tf_json_uint(json, NULL, region->untimed);
        tf_json_close(json, ']');
    }
    tf_json_close(json, ']');
    free(regions.refs);
}

static void write_kept(const struct tf_flush *flush, struct tf_json *json)
{
    const struct tf_kept *kept = (const struct tf_kept *)flush->kept.data;
    tf_json_open(json, "kept", '[');
    for (size_t i = 0; i < flush->kept.size / sizeof *kept; i++) {
        tf_json_open(json, NULL, '[');
        tf_json_uint(json, NULL, kept[i].depth);
        tf_json_string(json, NULL, tf_class_name(kept[i].class_));
        tf_json_uint(json, NULL, kept[i].band);
        tf_json_uint(json, NULL, kept[i].calls);
        tf_json_close(json, ']');
    }
    tf_json_close(json, ']');
}

static void write_rank(struct tf_flush *flush, struct tf_json *json)
{
    tf_json_open(json, NULL, '{');
    tf_summary_describe_rank(flush, json);
    tf_json_uint(json, "start_ns", tf_job_ns(flush, flush->time.start));
    tf_json_uint(json, "end_ns", tf_job_ns(flush, flush->time.end));
    tf_json_open(json, "threads", '[');
    for (uint32_t i = 0; i < flush->location_count; i++)
        write_thread(flush, json, i);
    tf_json_close(json, ']');
    write_untimed(flush, json);
    write_kept(flush, json);
    TF_CALL_PARTS(flush, add_json, flush, json, TF_IN_PROFILE_RANK, 0);
    tf_json_close(json, '}');
}

void tf_profile_write(struct tf_flush *flush)
{
    struct tf_json json;
    tf_json_start(&json, flush, TF_PROFILE_FILE);
    if (flush->tree.rank == 0) {
        write_header(flush, &json);
        write_regions(flush, &json);
    }
    write_rank(flush, &json);
    tf_release_image(flush);
    tf_json_finish(&json);
}
