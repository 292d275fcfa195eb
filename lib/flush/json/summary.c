#include "flush/json/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "flush/job/clock.h"
#include "flush/job/job.h"
#include "flush/job/outcome.h"
#include "flush/job/reductions.h"
#include "flush/job/regions.h"
#include "flush/state/directory.h"
#include "flush/state/part.h"
#include "flush/tree/flags.h"
#include "image/policy.h"

#define MAX_WARNINGS 200U /* the rest are counted */

static const char *state_name(unsigned state)
{
    return state == TF_IMAGE_FINISHED   ? "finished"
           : state == TF_IMAGE_SNAPSHOT ? "snapshot"
           : state == TF_IMAGE_DIED     ? "died"
                                        : "killed";
}

void tf_summary_describe_region(struct tf_flush *flush, struct tf_json *json, uint32_t id)
{
    const struct tf_region_key *key = tf_region_key(flush, id);
    const struct tf_region_value *value = tf_table_value(&flush->regions, id);
    tf_json_string(json, "name", tf_region_name(flush, id));
    tf_json_string(json, "mangled", tf_table_key(&flush->strings, value->mangled));
    tf_json_string(json, "file", tf_table_key(&flush->strings, key->file));
    tf_json_uint(json, "line", key->line);
    tf_json_string(json, "class", tf_class_name(key->class_));
    tf_json_bool(json, "throttled", tf_totals_of(flush, id)->throttled);
    uint32_t estimated = tf_totals_of(flush, id)->estimated;
    tf_json_open(json, "estimated", '[');
    if (estimated & TF_ESTIMATED_CALLS)
        tf_json_string(json, NULL, "calls");
    if (estimated & TF_ESTIMATED_INCLUSIVE)
        tf_json_string(json, NULL, "inclusive_ns");
    if (estimated & TF_ESTIMATED_EXCLUSIVE)
        tf_json_string(json, NULL, "exclusive_ns");
    tf_json_close(json, ']');
}

void tf_summary_describe_rank(struct tf_flush *flush, struct tf_json *json)
{
    const struct tf_header *header = &flush->image.header;
    tf_json_uint(json, "rank", flush->tree.rank);
    tf_json_string(json, "host", tf_image_text(&flush->image, header->host));
    tf_json_string(json, "state", flush->missing ? "missing" : state_name(header->state));
    tf_json_uint(json, "resolution_ns", tf_band_ns(flush, flush->selection.cut.band));
}

static void write_job(const struct tf_flush *flush, struct tf_json *json)
{
    const struct tf_flush_job *job = &flush->job;
    const struct tf_outcome *outcome = flush->outcome;
    char id[17];
    snprintf(id, sizeof id, "%016" PRIx64, job->id);
    tf_json_uint(json, "format", TF_OUTPUT_FORMAT);
    tf_json_string(json, "version", TF_VERSION);
    tf_json_string(json, "job", id);
    tf_json_string(json, "program", outcome->program);
    tf_json_string(json, "command", outcome->command);
    tf_json_uint(json, "ranks", flush->tree.ranks);
    tf_json_bool(json, "complete", tf_job_is_complete(job));
    tf_json_string(json, "state", state_name(job->state));
    tf_json_uint(json, "signal", job->signal);

    tf_json_open(json, "missing_ranks", '[');
    for (size_t i = 0; i < outcome->missing.size / sizeof(uint32_t); i++)
        tf_json_uint(json, NULL, ((const uint32_t *)outcome->missing.data)[i]);
    tf_json_close(json, ']');
    tf_json_open(json, "hosts", '[');
    for (uint32_t i = 0; i < flush->nodes.count; i++) {
        const char *node = tf_table_key(&flush->nodes, i);
        if (!strchr(node, TF_NODE_SEPARATOR) && strcmp(node, TF_UNKNOWN_HOST) != 0)
            tf_json_string(json, NULL, node);
    }
    tf_json_close(json, ']');
    tf_json_open(json, "hooks", '[');
    for (unsigned hook = 0; hook < TF_HOOK_N; hook++)
        if (job->hooks >> hook & 1)
            tf_json_string(json, NULL, tf_hook_name(hook));
    tf_json_close(json, ']');

    tf_json_uint(json, "duration_ns", job->end_ns - job->start_ns);
    tf_json_uint(json, "clock_error_ns", job->clock_error_ns);
    tf_json_string(json, "policy", outcome->policy);
    tf_json_uint(json, "budget_bytes", job->budget);
    tf_json_uint(json, "trace_size_bytes", tf_trace_bytes(flush->fit.size));
    tf_json_uint(json, "resolution_ns", job->resolution_ns);
}

static void write_counts(const struct tf_outcome *outcome, struct tf_json *json)
{
    tf_json_uint(json, "calls_seen", outcome->calls_seen);
    tf_json_uint(json, "calls_kept", outcome->calls_kept);
    tf_json_open(json, "classes", '[');
    for (unsigned i = 0; i < TF_CLASS_N; i++) {
        if (!outcome->sums.seen[i] && !outcome->sums.kept[i])
            continue;
        tf_json_open(json, NULL, '{');
        tf_json_string(json, "name", tf_class_name(i));
        tf_json_uint(json, "seen", outcome->sums.seen[i]);
        tf_json_uint(json, "kept", outcome->sums.kept[i]);
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
    tf_json_uint(json, "keep_more_bytes", outcome->sums.keep_more);
    tf_json_uint(json, "keep_all_bytes", outcome->sums.keep_all);
}

static void write_reductions(const struct tf_flush *flush, struct tf_json *json)
{
    tf_json_open(json, "reductions", '[');
    for (uint32_t i = 0; i < flush->reductions.count; i++) {
        const struct tf_reduction *reduction = tf_table_value(&flush->reductions, i);
        tf_json_open(json, NULL, '{');
        tf_json_string(json, "strategy", tf_strategy_name(reduction->strategy));
        tf_json_string(json, "for", reduction->for_disk ? "disk" : "memory");
        tf_json_uint(json, "time_ns", reduction->first_ns);
        tf_json_uint(json, "last_time_ns", reduction->last_ns);
        tf_json_uint(json, "ranks", reduction->ranks);
        tf_json_uint(json, "freed_bytes", reduction->freed_bytes);
        if (reduction->stream < TF_STREAM_N) {
            tf_json_string(json, "stream", tf_stream_name(reduction->stream));
            tf_json_uint(json, "one_in", tf_reduction_one_in(reduction));
        } else if (reduction->strategy == TF_STRATEGY_DURATION) {
            tf_json_uint(json, "resolution_ns", reduction->resolution_ns);
        } else if (reduction->strategy == TF_STRATEGY_DEPTH) {
            tf_json_uint(json, "levels", reduction->value);
        } else if (reduction->strategy == TF_STRATEGY_CLASS) {
            tf_json_string(json, "class", tf_class_name(reduction->value));
        }
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
}

static void write_warnings(const struct tf_flush *flush, struct tf_json *json)
{
    tf_json_open(json, "limits", '[');
    for (unsigned i = 0; i < TF_LIMIT_N; i++) {
        if (!flush->outcome->sums.limits[i])
            continue;
        tf_json_open(json, NULL, '{');
        tf_json_string(json, "name", tf_limit_name(i));
        tf_json_uint(json, "count", flush->outcome->sums.limits[i]);
        tf_json_string(json, "meaning", tf_limit_meaning(i));
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');

    tf_json_open(json, "warnings", '[');
    for (uint32_t i = 0; i < flush->warnings.count && i < MAX_WARNINGS; i++)
        tf_json_string(json, NULL, tf_table_key(&flush->warnings, i));
    if (flush->warnings.count > MAX_WARNINGS) {
        char rest[32];
        snprintf(rest, sizeof rest, "and %u more", flush->warnings.count - MAX_WARNINGS);
        tf_json_string(json, NULL, rest);
    }
    tf_json_close(json, ']');
}

static int by_exclusive_time(const void *a, const void *b, void *flush)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return tf_compare(tf_totals_of(flush, y)->exclusive_ns, tf_totals_of(flush, x)->exclusive_ns)
               ?: tf_compare(x, y);
}

static void write_functions(struct tf_flush *flush, struct tf_json *json)
{
    uint32_t *ids = tf_flush_alloc(flush, flush->regions.count, sizeof *ids), count = 0;
    if (!ids)
        return;
    for (uint32_t id = 0; id < flush->regions.count; id++) {
        const struct tf_region_totals *totals = tf_totals_of(flush, id);
        if (totals->calls || totals->kept || totals->samples || totals->inclusive_ns)
            ids[count++] = id;
    }
    qsort_r(ids, count, sizeof *ids, by_exclusive_time, flush);
    tf_json_open(json, "functions", '[');
    for (uint32_t i = 0; i < count; i++) {
        const struct tf_region_totals *totals = tf_totals_of(flush, ids[i]);
        tf_json_open(json, NULL, '{');
        tf_summary_describe_region(flush, json, ids[i]);
        tf_json_uint(json, "region", ids[i]);
        tf_json_uint(json, "calls", totals->calls + totals->missed_calls);
        tf_json_uint(json, "kept", totals->kept);
        tf_json_uint(json, "samples", totals->samples);
        tf_json_uint(json, "inclusive_ns", totals->inclusive_ns);
        tf_json_uint(json, "exclusive_ns", totals->exclusive_ns);
        TF_CALL_PARTS(flush, add_json, flush, json, TF_IN_SUMMARY_FUNCTION, ids[i]);
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
    free(ids);
}

static void write_rank(struct tf_flush *flush, struct tf_json *json)
{
    const struct tf_header *header = &flush->image.header;
    uint32_t threads = 0;
    for (uint32_t i = 0; !flush->missing && i < flush->location_count; i++)
        threads += flush->locations[i].kind == TF_THREAD_PROGRAM;
    tf_json_open(json, NULL, '{');
    tf_summary_describe_rank(flush, json);
    tf_json_uint(json, "own_resolution_ns", tf_band_ns(flush, header->cut.band));
    tf_json_uint(json, "pid", header->pid);
    tf_json_uint(json, "threads", threads);
    tf_json_uint(json, "signal", header->signal);
    tf_json_uint(json, "budget_bytes", header->budget);
    tf_json_uint(json, "calls_seen", flush->outcome->own_seen);
    tf_json_uint(json, "calls_kept", flush->outcome->own_kept);
    if (flush->selection.cut.depths < header->axes.depths)
        tf_json_uint(json, "levels", flush->selection.cut.depths);
    else
        tf_json_literal(json, "levels", "null");
    tf_json_open(json, "dropped_classes", '[');
    for (unsigned i = 0; i < TF_CLASS_N; i++)
        if (flush->selection.cut.closed_classes >> i & 1)
            tf_json_string(json, NULL, tf_class_name(i));
    tf_json_close(json, ']');
    if (flush->selection.cut.full_time)
        tf_json_uint(json, "full_ns", tf_job_ns(flush, flush->selection.cut.full_time));
    else
        tf_json_literal(json, "full_ns", "null");
    TF_CALL_PARTS(flush, add_json, flush, json, TF_IN_SUMMARY_RANK, 0);
    tf_json_close(json, '}');
}

void tf_summary_write(struct tf_flush *flush)
{
    struct tf_json json;
    tf_json_start(&json, flush, TF_SUMMARY_FILE);
    json.line_depth = 2;
    if (flush->tree.rank == 0) {
        tf_json_open(&json, NULL, '{');
        write_job(flush, &json);
        write_counts(flush->outcome, &json);
        write_reductions(flush, &json);
        write_warnings(flush, &json);
        TF_CALL_PARTS(flush, add_json, flush, &json, TF_IN_SUMMARY, 0);
        write_functions(flush, &json);
        tf_json_open(&json, "per_rank", '[');
    } else {
        /* It goes on where the rank before it has stopped. */
        json.depth = 2;
        json.comma = true;
    }
    write_rank(flush, &json);
    if (flush->tree.rank == flush->tree.ranks - 1) {
        tf_json_close(&json, ']');
        tf_json_close(&json, '}');
    }
    tf_json_finish(&json);
}
