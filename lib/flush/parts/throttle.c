/* What was throttled when. */
#include "image/throttle.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "flush/job/clock.h"
#include "flush/job/paths.h"
#include "flush/json/json.h"
#include "flush/otf2/archive.h"
#include "flush/state/part.h"

#define MAX_MARKED_NAME 1000

/* The values of `throttled`, whose keys are region ids. Times are the job's. */
struct throttled {
    uint64_t first_ns, last_ns; /* from the first throttling to the end of the last */
    uint64_t ranks, times;
    bool restored; /* it was patched at the end on all those ranks */
    bool by_rule;
};

struct throttling {
    struct tf_table throttled;
    struct tf_table callers; /* keys are two region ids: the throttled function's, its caller's */
};

static void add_entry(struct tf_flush *flush, struct throttling *state,
                      const struct tf_throttle *entry)
{
    const struct tf_region_use *use = tf_region_use_at(flush, entry->region);
    if (!use || !entry->period_count)
        return;
    unsigned last = MIN(entry->period_count, TF_THROTTLE_PERIODS) - 1;
    uint64_t to = entry->periods[last].to;
    uint32_t index = tf_table_add(&state->throttled, &use->id, sizeof use->id);
    *(struct throttled *)tf_table_value(&state->throttled, index) =
        (struct throttled){tf_job_ns(flush, entry->periods[0].from),
                           tf_job_ns(flush, to ?: flush->time.end),
                           1,
                           entry->period_count,
                           to,
                           entry->by_rule};
}

static void add_callers(struct tf_flush *flush, struct throttling *state,
                        const struct tf_location *location)
{
    struct tf_paths paths;
    tf_paths_open(&paths, flush, location);
    for (uint32_t i = 0; i < paths.count; i++) {
        struct tf_path_totals path = tf_paths_get(&paths, i);
        uint32_t key[] = {path.region->id, 0};
        if (path.parent != TF_NONE &&
            tf_table_find(&state->throttled, key, sizeof *key) != TF_NONE) {
            key[1] = tf_paths_get(&paths, path.parent).region->id;
            tf_table_add(&state->callers, key, sizeof key);
        }
    }
    tf_paths_close(&paths);
}

static void combine_throttled(void *into, const void *from)
{
    struct throttled *sum = into;
    const struct throttled *other = from;
    sum->first_ns = MIN(sum->first_ns, other->first_ns);
    tf_combine_max(&sum->last_ns, &other->last_ns);
    sum->restored &= other->restored;
    sum->by_rule |= other->by_rule;
    sum->ranks += other->ranks;
    sum->times += other->times;
}

static void gather(struct tf_flush *flush, void *data)
{
    struct throttling *state = data;
    state->throttled.value_size = sizeof(struct throttled);
    const struct tf_throttle_table *table = TF_IMAGE_AT(
        &flush->image, flush->image.header.sections[TF_SECTION_THROTTLE], struct tf_throttle_table);
    if (table) {
        struct tf_list entries = TF_LIST(flush, table->entries, struct tf_throttle);
        for (uint32_t i = 0; i < entries.count; i++)
            add_entry(flush, state,
                      TF_IMAGE_AT(&flush->image, entries.refs[i], struct tf_throttle));
        free(entries.refs);
        for (uint32_t i = 0; i < flush->location_count; i++)
            if (flush->locations[i].kind == TF_THREAD_PROGRAM)
                add_callers(flush, state, &flush->locations[i]);
    }
    tf_merge(&flush->tree, &state->throttled, combine_throttled);
    tf_merge(&flush->tree, &state->callers, NULL);
}

static void write_markers(struct tf_flush *flush, void *data, OTF2_MarkerWriter *writer,
                          OTF2_MarkerRef *next)
{
    const struct throttling *state = data;
    OTF2_MarkerRef kind = (*next)++;
    tf_check(flush, OTF2_MarkerWriter_WriteDefMarker(writer, kind, "tracefit", "throttled",
                                                     OTF2_SEVERITY_LOW));
    for (uint32_t i = 0; i < state->throttled.count; i++) {
        const struct throttled *throttled = tf_table_value(&state->throttled, i);
        const char *name =
            tf_region_name(flush, *(const uint32_t *)tf_table_key(&state->throttled, i));
        char text[MAX_MARKED_NAME + 1];
        int length = snprintf(text, sizeof text, "%s", name);
        /* Not in the middle of a character. */
        for (int end = MAX_MARKED_NAME; length > end && tf_utf8_continues(name[end]);)
            text[--end] = '\0';
        tf_check(flush,
                 OTF2_MarkerWriter_WriteMarker(writer, flush->job.start_ns + throttled->first_ns,
                                               throttled->last_ns - throttled->first_ns, kind,
                                               OTF2_MARKER_SCOPE_GLOBAL, 0, text));
    }
}

static void write_throttled(struct tf_flush *flush, const struct throttling *state,
                            struct tf_json *json, uint32_t index)
{
    const struct throttled *throttled = tf_table_value(&state->throttled, index);
    uint32_t region = *(const uint32_t *)tf_table_key(&state->throttled, index);
    tf_json_open(json, NULL, '{');
    tf_json_string(json, "name", tf_region_name(flush, region));
    tf_json_uint(json, "region", region);
    tf_json_string(json, "reason", throttled->by_rule ? "rule" : "budget");
    tf_json_uint(json, "from_ns", throttled->first_ns);
    tf_json_uint(json, "to_ns", throttled->last_ns);
    tf_json_bool(json, "restored", throttled->restored);
    tf_json_uint(json, "ranks", throttled->ranks);
    tf_json_uint(json, "times", throttled->times);
    tf_json_uint(json, "missed_calls", tf_totals_of(flush, region)->missed_calls);
    tf_json_uint(json, "missed_ns", tf_totals_of(flush, region)->missed_ns);
    tf_json_open(json, "callers", '[');
    for (uint32_t i = 0; i < state->callers.count; i++) {
        const uint32_t *key = tf_table_key(&state->callers, i);
        if (key[0] == region && key[1] != region)
            tf_json_string(json, NULL, tf_region_name(flush, key[1]));
    }
    tf_json_close(json, ']');
    tf_json_close(json, '}');
}

static void add_json(struct tf_flush *flush, void *data, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    const struct throttling *state = data;
    (void)index;
    if (place != TF_IN_SUMMARY)
        return;
    tf_json_open(json, "throttled", '[');
    for (uint32_t i = 0; i < state->throttled.count; i++)
        write_throttled(flush, state, json, i);
    tf_json_close(json, ']');
}

static void say(const struct tf_flush *flush, void *data)
{
    const struct throttling *state = data;
    (void)flush;
    uint32_t count = state->throttled.count;
    if (count)
        tf_flush_say("throttled %u short function%s, whose calls and time are estimates; "
                     "TRACEFIT_OVERHEAD=off records all",
                     count, count > 1 ? "s" : "");
}

static void release(void *data)
{
    struct throttling *state = data;
    tf_table_free(&state->throttled);
    tf_table_free(&state->callers);
}

const struct tf_flush_part tf_throttle_flush_part = {
    .state_size = sizeof(struct throttling),
    .gather = gather,
    .write_markers = write_markers,
    .add_json = add_json,
    .say = say,
    .release = release,
};
