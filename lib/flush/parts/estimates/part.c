/* Throttled functions in the call trees, and what the summary says of the estimates. The trees have
 * the last word: where they differ from the recorder's estimate, that adds to the error. */
#include <inttypes.h>
#include <stdlib.h>

#include "flush/job/regions.h"
#include "flush/json/json.h"
#include "flush/parts/estimates/adopt.h"
#include "flush/parts/estimates/place.h"
#include "flush/state/part.h"

#define MOST_NAMED 3U
#define MAX_NAME 200

struct missed_totals {
    struct tf_rank_missed rank;
    struct tf_table habits;       /* see adopt.h */
    struct tf_table by_id;        /* of struct tf_missed, from all ranks */
    char *stalls[MOST_NAMED + 1]; /* closing lines */
};

static void add_estimates(struct tf_flush *flush, void *data)
{
    struct missed_totals *totals = data;
    tf_missed_read(flush, &totals->rank);
    if (!totals->rank.regions.count)
        return;
    tf_learn_callees(flush, &totals->rank, &totals->habits);
    tf_place_missed(flush, &totals->rank);
}

static void regroup(struct tf_flush *flush, void *data)
{
    struct missed_totals *totals = data;
    if (totals->habits.count)
        tf_adopt_callees(flush, &totals->rank, &totals->habits);
    tf_table_free(&totals->habits);
}

static void combine_missed(void *into, const void *from)
{
    struct tf_missed *sum = into;
    const struct tf_missed *other = from;
    sum->calls_error += other->calls_error;
    sum->error_ns += other->error_ns;
    sum->sampled_ns += other->sampled_ns;
    sum->stalls += other->stalls;
    sum->stalled_ns += other->stalled_ns;
    tf_combine_max(&sum->longest_stall_ns, &other->longest_stall_ns);
    sum->callees_ns += other->callees_ns;
    sum->callees_error_ns += other->callees_error_ns;
    sum->throttled |= other->throttled;
}

static const struct tf_missed *missed_at(const struct missed_totals *totals, uint32_t position)
{
    return tf_table_value(&totals->by_id, position);
}

/* The closing lines, for those that have stalled longest. */
static void name_stalls(struct tf_flush *flush, struct missed_totals *totals)
{
    uint32_t worst[MOST_NAMED + 1], count = 0;
    for (uint32_t i = 0; i < totals->by_id.count; i++) {
        if (!missed_at(totals, i)->stalls)
            continue;
        uint32_t place = MIN(count, MOST_NAMED);
        for (count++; place && missed_at(totals, worst[place - 1])->stalled_ns <
                                   missed_at(totals, i)->stalled_ns;
             place--)
            worst[place] = worst[place - 1];
        worst[place] = i;
    }
    for (uint32_t i = 0; i < MIN(count, MOST_NAMED); i++) {
        const struct tf_missed *missed = missed_at(totals, worst[i]);
        const char *name =
            tf_region_name(flush, *(const uint32_t *)tf_table_key(&totals->by_id, worst[i]));
        if (asprintf(&totals->stalls[i],
                     "%.*s stalled %" PRIu64 " time%s while throttled: about %.2f s in all, "
                     "and %.0f ms at most",
                     MAX_NAME, tf_clean_text(&flush->scratch, name, true), missed->stalls,
                     missed->stalls > 1 ? "s" : "", (double)missed->stalled_ns / 1e9,
                     (double)missed->longest_stall_ns / 1e6) < 0)
            totals->stalls[i] = NULL;
    }
    if (count > MOST_NAMED &&
        asprintf(&totals->stalls[MOST_NAMED], "so did %u more; the summary has them",
                 count - MOST_NAMED) < 0)
        totals->stalls[MOST_NAMED] = NULL;
}

static uint64_t lifetimes_ns(const struct tf_flush *flush)
{
    uint64_t ticks = 0;
    for (uint32_t i = 0; i < flush->location_count; i++) {
        const struct tf_location *location = &flush->locations[i];
        if (location->kind == TF_THREAD_PROGRAM)
            ticks += location->end - MIN(location->start, location->end);
    }
    return tf_duration_ns(&flush->time, ticks);
}

/* No error is larger than the time that the rank's threads had. */
static void follow_tree(struct tf_region_totals *totals, struct tf_missed *missed, uint64_t most_ns)
{
    uint64_t ns = totals->inclusive_ns - MIN(missed->recorded_ns, totals->inclusive_ns);
    uint64_t difference = MAX(ns, missed->ns) - MIN(ns, missed->ns);
    missed->error_ns = MIN(MIN(missed->error_ns, most_ns) + MIN(difference, most_ns), most_ns);
    missed->sampled_ns = MIN(missed->sampled_ns, ns);
    totals->missed_calls = missed->calls;
    totals->missed_ns = ns;
}

static void gather(struct tf_flush *flush, void *data)
{
    struct missed_totals *totals = data;
    const struct tf_table *regions = &totals->rank.regions;
    uint64_t most_ns = lifetimes_ns(flush);
    totals->by_id.value_size = sizeof(struct tf_missed);
    for (uint32_t i = 0; i < regions->count; i++) {
        struct tf_missed *missed = tf_table_value(regions, i);
        uint32_t index = *(const uint32_t *)tf_table_key(regions, i);
        if (missed->throttled)
            follow_tree(tf_totals_of(flush, index), missed, most_ns);
        missed->callees_error_ns = MIN(missed->callees_error_ns, most_ns);
        uint32_t id = tf_table_id(&flush->regions, index);
        combine_missed(tf_table_value(&totals->by_id, tf_table_add(&totals->by_id, &id, sizeof id)),
                       missed);
    }
    tf_missed_free(&totals->rank);
    tf_merge(&flush->tree, &totals->by_id, combine_missed);
    if (flush->tree.rank == 0)
        name_stalls(flush, totals);
}

static void add_json(struct tf_flush *flush, void *data, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    const struct missed_totals *totals = data;
    if (place != TF_IN_SUMMARY_FUNCTION && place != TF_IN_PROFILE_REGION)
        return;
    uint32_t position = tf_table_find(&totals->by_id, &index, sizeof index);
    if (position == TF_NONE)
        return;
    const struct tf_missed *missed = missed_at(totals, position);
    if (missed->throttled) {
        tf_json_uint(json, "missed_calls", tf_totals_of(flush, index)->missed_calls);
        tf_json_uint(json, "missed_calls_error", missed->calls_error);
        tf_json_uint(json, "missed_ns", tf_totals_of(flush, index)->missed_ns);
        tf_json_uint(json, "missed_error_ns", missed->error_ns);
        tf_json_uint(json, "missed_sampled_ns", missed->sampled_ns);
    }
    if (missed->stalls) {
        tf_json_uint(json, "stalls", missed->stalls);
        tf_json_uint(json, "stalled_ns", missed->stalled_ns);
        tf_json_uint(json, "longest_stall_ns", missed->longest_stall_ns);
    }
    if (missed->callees_ns) {
        tf_json_uint(json, "throttled_callees_ns", missed->callees_ns);
        tf_json_uint(json, "throttled_callees_error_ns", missed->callees_error_ns);
    }
}

static void say(const struct tf_flush *flush, void *data)
{
    const struct missed_totals *totals = data;
    (void)flush;
    for (unsigned i = 0; i <= MOST_NAMED; i++)
        if (totals->stalls[i])
            tf_flush_say("%s", totals->stalls[i]);
}

static void release(void *data)
{
    struct missed_totals *totals = data;
    tf_missed_free(&totals->rank);
    tf_table_free(&totals->habits);
    tf_table_free(&totals->by_id);
    for (unsigned i = 0; i <= MOST_NAMED; i++)
        free(totals->stalls[i]);
}

const struct tf_flush_part tf_estimates_flush_part = {
    .state_size = sizeof(struct missed_totals),
    .add_estimates = add_estimates,
    .regroup = regroup,
    .gather = gather,
    .add_json = add_json,
    .say = say,
    .release = release,
};
