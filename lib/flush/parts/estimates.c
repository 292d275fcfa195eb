/* What throttled functions did while they were unpatched: estimates, with their errors. Each rank
 * first bounds them by what it has measured. A function has no more time than its callers, and its
 * own time must be found in the exclusive time of its *holders*: the recorded calls around it. */
#include "image/estimates.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flush/job/paths.h"
#include "flush/json/json.h"
#include "flush/state/part.h"
#include "image/throttle.h"

#define MOST_NAMED 3U
#define MAX_NAME 200
#define MAX_NESTING 32U

/* Of one region, as the summary names them. */
struct missed {
    uint64_t calls, calls_error, ns, error_ns, exclusive_ns, sampled_ns;
    uint64_t stalls, stalled_ns, longest_stall_ns;
    uint64_t callees_ns, callees_error_ns;
    bool throttled;
};

/* While a rank bounds its estimates. TF_NONE stands for the time outside all regions. */
struct bounded {
    struct missed missed;
    double room, wanted; /* as a holder: of its exclusive time */
    double limit, taken, weights;
    bool has_frameless_holder;
};

/* From a throttled function to a possible holder. */
struct holding {
    double calls; /* that were recorded beneath it */
    double sampled_ns, wanted;
    bool is_caller; /* and not a caller of a throttled caller */
};

struct bounding {
    struct tf_flush *flush;
    struct tf_table regions;  /* of struct bounded, by index */
    struct tf_table holdings; /* by two positions in `regions` */
    double outside_ns, lifetimes_ns;
};

struct missed_totals {
    struct tf_table by_id;
    char *stalls[MOST_NAMED + 1]; /* closing lines */
};

static uint32_t position_of(struct bounding *bounding, uint32_t index)
{
    return tf_table_add(&bounding->regions, &index, sizeof index);
}

static struct bounded *at(const struct bounding *bounding, uint32_t position)
{
    return tf_table_value(&bounding->regions, position);
}

static uint32_t index_at(const struct bounding *bounding, uint32_t position)
{
    return *(const uint32_t *)tf_table_key(&bounding->regions, position);
}

static bool is_throttled(const struct bounding *bounding, uint32_t index)
{
    uint32_t position = tf_table_find(&bounding->regions, &index, sizeof index);
    return position != TF_NONE && at(bounding, position)->missed.throttled;
}

static struct holding *holding_of(struct bounding *bounding, uint32_t function, uint32_t holder)
{
    uint32_t key[] = {position_of(bounding, function), position_of(bounding, holder)};
    return tf_table_value(&bounding->holdings, tf_table_add(&bounding->holdings, key, sizeof key));
}

static uint64_t whole(double value)
{
    return value > 0 ? (uint64_t)MIN(value, 0x1p62) : 0;
}

/* An entry that the recorder has no errors for may be off by as much as it says. */
static void read_throttled(struct bounding *bounding, const struct tf_throttle_table *table)
{
    struct tf_flush *flush = bounding->flush;
    struct tf_list entries = TF_LIST(flush, table->entries, struct tf_throttle);
    for (uint32_t i = 0; i < entries.count; i++) {
        const struct tf_throttle *entry =
            TF_IMAGE_AT(&flush->image, entries.refs[i], struct tf_throttle);
        const struct tf_region_use *use = tf_region_use_at(flush, entry->region);
        if (!use || !entry->period_count)
            continue;
        struct missed *missed = &at(bounding, position_of(bounding, use->index))->missed;
        missed->throttled = true;
        missed->calls_error = missed->calls += entry->missed_calls;
        missed->error_ns = missed->ns += entry->missed_ns;
    }
    free(entries.refs);
}

static void read_holders(struct bounding *bounding, const struct tf_location *location)
{
    struct tf_paths paths;
    tf_paths_open(&paths, bounding->flush, location);
    bounding->outside_ns += (double)paths.outside_ns;
    bounding->lifetimes_ns += (double)tf_duration_ns(
        &bounding->flush->time, location->end - MIN(location->start, location->end));
    for (uint32_t i = 0; i < paths.count; i++) {
        struct tf_path_totals path = tf_paths_get(&paths, i), above = path;
        uint32_t function = path.region->index, holder = function;
        for (unsigned depth = 0; depth < MAX_NESTING && is_throttled(bounding, holder); depth++) {
            holder = TF_NONE;
            if (above.parent != TF_NONE) {
                above = tf_paths_get(&paths, above.parent);
                holder = above.region->index;
            }
            if (holder == function)
                continue;
            struct holding *holding = holding_of(bounding, function, holder);
            holding->calls += (double)path.calls;
            holding->is_caller |= depth == 0 || (path.flags & TF_PATH_RECURSIVE);
            at(bounding, position_of(bounding, function))->has_frameless_holder |=
                above.region->class_ != TF_CLASS_FUNCTION;
        }
    }
    tf_paths_close(&paths);
}

static void read_entry(struct bounding *bounding, const struct tf_estimates_entry *entry)
{
    struct tf_flush *flush = bounding->flush;
    const struct tf_region *region = TF_IMAGE_AT(&flush->image, entry->region, struct tf_region);
    const struct tf_region_use *use = tf_region_use_at(flush, entry->region);
    const struct tf_throttle *throttle =
        region ? TF_IMAGE_AT(&flush->image, region->throttle, struct tf_throttle) : NULL;
    if (!use || !throttle || !throttle->period_count || !is_throttled(bounding, use->index))
        return;
    struct bounded *function = at(bounding, position_of(bounding, use->index));
    struct missed *missed = &function->missed;
    missed->calls_error += entry->calls_error - throttle->missed_calls;
    missed->error_ns += entry->error_ns - throttle->missed_ns;
    missed->exclusive_ns += entry->own_ns;
    missed->sampled_ns += entry->sampled_ns;
    missed->stalls += entry->stall_count;
    missed->stalled_ns += entry->stalled_ns;
    missed->longest_stall_ns = MAX(missed->longest_stall_ns, entry->longest_stall_ns);

    /* A sample of the stack does not show a user's region: it takes the function around that. */
    bool may_mislead = function->has_frameless_holder;
    for (unsigned i = 0; i < TF_HOLDERS; i++) {
        const struct tf_region_use *holder = tf_region_use_at(flush, entry->holders[i]);
        if (!holder || holder->index == use->index)
            continue;
        struct holding *holding = holding_of(bounding, use->index, holder->index);
        holding->is_caller |= holding->calls <= 0;
        if (holding->calls > 0 || !may_mislead || holder->class_ != TF_CLASS_FUNCTION)
            holding->sampled_ns += (double)entry->held_ns[i];
    }
}

struct held {
    struct bounded *function, *holder;
    struct holding *holding;
    uint32_t holder_index;
};

static struct held held_at(const struct bounding *bounding, uint32_t i)
{
    const uint32_t *key = tf_table_key(&bounding->holdings, i);
    return (struct held){at(bounding, key[0]), at(bounding, key[1]),
                         tf_table_value(&bounding->holdings, i), index_at(bounding, key[1])};
}

static double recorded_ns(const struct bounding *bounding, uint32_t index)
{
    return index == TF_NONE ? bounding->lifetimes_ns
                            : (double)tf_totals_of(bounding->flush, index)->inclusive_ns;
}

/* True if it has lowered an estimate, which may be a caller's. */
static bool bound_by_callers(struct bounding *bounding)
{
    for (uint32_t i = 0; i < bounding->regions.count; i++)
        at(bounding, i)->limit = 0;
    for (uint32_t i = 0; i < bounding->holdings.count; i++) {
        struct held held = held_at(bounding, i);
        if (held.holding->is_caller)
            held.function->limit +=
                recorded_ns(bounding, held.holder_index) + (double)held.holder->missed.ns;
    }
    bool lowered = false;
    for (uint32_t i = 0; i < bounding->regions.count; i++) {
        struct missed *missed = &at(bounding, i)->missed;
        uint64_t most = whole(MIN(at(bounding, i)->limit, bounding->lifetimes_ns) -
                              recorded_ns(bounding, index_at(bounding, i)));
        lowered |= missed->ns > most;
        missed->ns = MIN(missed->ns, most);
        missed->error_ns = MIN(missed->error_ns, most);
        missed->exclusive_ns = MIN(missed->exclusive_ns, missed->ns);
        missed->sampled_ns = MIN(missed->sampled_ns, missed->ns);
    }
    return lowered;
}

static double weight_of(struct held held, bool by_samples)
{
    return by_samples ? held.holding->sampled_ns
                      : (held.holder->room >= 1) * (held.holding->calls + 1);
}

/* Each function asks its holders for the own time that it still lacks. A holder that is asked for
 * more than it has gives each the same share. */
static void take_from_holders(struct bounding *bounding, bool by_samples)
{
    for (uint32_t i = 0; i < bounding->regions.count; i++)
        at(bounding, i)->weights = at(bounding, i)->wanted = 0;
    for (uint32_t i = 0; i < bounding->holdings.count; i++)
        held_at(bounding, i).function->weights += weight_of(held_at(bounding, i), by_samples);
    for (uint32_t i = 0; i < bounding->holdings.count; i++) {
        struct held held = held_at(bounding, i);
        double lacks = MAX((double)held.function->missed.exclusive_ns - held.function->taken, 0);
        /* Samples speak for up to as much again as they have seen. */
        double weights = MAX(held.function->weights, by_samples ? MAX(lacks / 2, 1) : 1);
        held.holding->wanted = lacks * weight_of(held, by_samples) / weights;
        held.holder->wanted += held.holding->wanted;
    }
    for (uint32_t i = 0; i < bounding->holdings.count; i++) {
        struct held held = held_at(bounding, i);
        const struct missed *missed = &held.function->missed;
        double given =
            held.holding->wanted * MIN(held.holder->room / MAX(held.holder->wanted, 1), 1);
        held.function->taken += given;
        held.holder->missed.callees_ns += whole(given);
        held.holder->missed.callees_error_ns +=
            whole(given * (double)missed->error_ns / MAX((double)missed->exclusive_ns, 1));
    }
    for (uint32_t i = 0; i < bounding->regions.count; i++)
        at(bounding, i)->room = MAX(at(bounding, i)->room - at(bounding, i)->wanted, 0);
}

static void bound(struct bounding *bounding)
{
    for (unsigned round = 0; round < MAX_NESTING && bound_by_callers(bounding); round++)
        continue;
    for (uint32_t i = 0; i < bounding->regions.count; i++) {
        uint32_t index = index_at(bounding, i);
        at(bounding, i)->room = index == TF_NONE
                                    ? bounding->outside_ns
                                    : (double)tf_totals_of(bounding->flush, index)->exclusive_ns;
    }
    for (unsigned round = 0; round < 4; round++)
        take_from_holders(bounding, round == 0);
    for (uint32_t i = 0; i < bounding->regions.count; i++) {
        struct missed *missed = &at(bounding, i)->missed;
        missed->exclusive_ns = MIN(missed->exclusive_ns, whole(at(bounding, i)->taken + 0.5));
    }
}

static void combine_missed(void *into, const void *from)
{
    struct missed *sum = into;
    const struct missed *other = from;
    sum->calls_error += other->calls_error;
    sum->error_ns += other->error_ns;
    sum->exclusive_ns += other->exclusive_ns;
    sum->sampled_ns += other->sampled_ns;
    sum->stalls += other->stalls;
    sum->stalled_ns += other->stalled_ns;
    tf_combine_max(&sum->longest_stall_ns, &other->longest_stall_ns);
    sum->callees_ns += other->callees_ns;
    sum->callees_error_ns += other->callees_error_ns;
    sum->throttled |= other->throttled;
}

static void read_image(struct bounding *bounding)
{
    struct tf_flush *flush = bounding->flush;
    const tf_ref *sections = flush->image.header.sections;
    const struct tf_throttle_table *throttling =
        TF_IMAGE_AT(&flush->image, sections[TF_SECTION_THROTTLE], struct tf_throttle_table);
    if (throttling)
        read_throttled(bounding, throttling);
    for (uint32_t i = 0; bounding->regions.count && i < flush->location_count; i++)
        if (flush->locations[i].kind == TF_THREAD_PROGRAM)
            read_holders(bounding, &flush->locations[i]);
    const struct tf_estimates_table *table =
        TF_IMAGE_AT(&flush->image, sections[TF_SECTION_ESTIMATES], struct tf_estimates_table);
    struct tf_list entries = TF_LIST(flush, table ? table->entries : 0, struct tf_estimates_entry);
    for (uint32_t i = 0; i < entries.count; i++)
        read_entry(bounding,
                   TF_IMAGE_AT(&flush->image, entries.refs[i], struct tf_estimates_entry));
    free(entries.refs);
}

static const struct missed *missed_at(const struct missed_totals *totals, uint32_t position)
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
        const struct missed *missed = missed_at(totals, worst[i]);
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

static void gather(struct tf_flush *flush, void *data)
{
    struct missed_totals *totals = data;
    struct bounding bounding = {flush, .regions.value_size = sizeof(struct bounded),
                                .holdings.value_size = sizeof(struct holding)};
    totals->by_id.value_size = sizeof(struct missed);
    read_image(&bounding);
    flush->tree.failed |= bounding.regions.failed || bounding.holdings.failed;
    if (!flush->tree.failed)
        bound(&bounding);
    for (uint32_t i = 0; i < bounding.regions.count; i++) {
        const struct missed *missed = &at(&bounding, i)->missed;
        uint32_t index = index_at(&bounding, i);
        if (index == TF_NONE || (!missed->throttled && !missed->callees_ns))
            continue;
        tf_totals_of(flush, index)->missed_calls = missed->calls;
        tf_totals_of(flush, index)->missed_ns = missed->ns;
        uint32_t id = tf_table_id(&flush->regions, index);
        combine_missed(tf_table_value(&totals->by_id, tf_table_add(&totals->by_id, &id, sizeof id)),
                       missed);
    }
    tf_table_free(&bounding.regions);
    tf_table_free(&bounding.holdings);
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
    const struct missed *missed = missed_at(totals, position);
    if (missed->throttled) {
        tf_json_uint(json, "missed_calls", tf_totals_of(flush, index)->missed_calls);
        tf_json_uint(json, "missed_calls_error", missed->calls_error);
        tf_json_uint(json, "missed_ns", tf_totals_of(flush, index)->missed_ns);
        tf_json_uint(json, "missed_error_ns", missed->error_ns);
        tf_json_uint(json, "missed_exclusive_ns", missed->exclusive_ns);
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
    tf_table_free(&totals->by_id);
    for (unsigned i = 0; i <= MOST_NAMED; i++)
        free(totals->stalls[i]);
}

const struct tf_flush_part tf_estimates_flush_part = {
    .state_size = sizeof(struct missed_totals),
    .gather = gather,
    .add_json = add_json,
    .say = say,
    .release = release,
};
