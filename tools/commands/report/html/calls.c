#include "commands/report/html/calls.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/picks.h"
#include "commands/report/html/values.h"

#define MOST_CALLS 1000000U
#define MOST_DEPTH 64U
#define OUTER_DEPTH 6U
#define RARE_LEVEL 5U
#define DURATION_BANDS 64U
/* The shortest call that is sure to be kept is this many units long. */
#define UNITS_PER_RESOLUTION 4096U

struct call {
    uint64_t start, end;
    uint16_t lane, entry;
    uint8_t depth, class_;
    uint8_t band; /* the number of bits in its duration, or more: see band_of */
};

typedef uint64_t histogram[MOST_DEPTH][TF_CLASS_N][DURATION_BANDS];

struct tf_calls {
    const struct tf_catalog *catalog;
    const struct tf_lanes *lanes;
    struct tf_page_windows *windows;
    struct tf_closeups *closeups;
    TF_ARRAY(struct call) kept;
    unsigned cut; /* the lowest band that is kept */
    uint64_t seen, too_deep;
    histogram in_trace, on_page;

    /* Of the current location. */
    uint32_t lane;
    bool sampled;
    uint64_t *invocations;                /* by entry */
    uint8_t highest_band[MOST_DEPTH + 1]; /* at each depth, since the call around it began */
};

struct tf_calls *tf_calls_new(const struct tf_catalog *catalog, const struct tf_lanes *lanes,
                              struct tf_page_windows *windows, struct tf_closeups *closeups)
{
    struct tf_calls *calls = tf_allocate(1, sizeof *calls);
    calls->catalog = catalog;
    calls->lanes = lanes;
    calls->windows = windows;
    calls->closeups = closeups;
    calls->invocations = tf_allocate(catalog->others + 1, sizeof *calls->invocations);
    return calls;
}

void tf_calls_free(struct tf_calls *calls)
{
    free(calls->invocations);
    free(calls->kept.at);
    free(calls);
}

static bool holds_samples(const struct tf_profile *profile,
                          const struct tf_archive_location *location)
{
    if (location->rank < profile->ranks.count)
        TF_EACH (thread, profile->ranks.at[location->rank].threads)
            if (thread->index == location->id >> 32)
                return thread->kind == TF_THREAD_SAMPLES;
    return false;
}

static uint8_t class_of(const struct tf_calls *calls, uint32_t function)
{
    const struct tf_profile *profile = calls->catalog->profile;
    if (calls->sampled)
        return TF_CLASS_SAMPLE;
    return function < profile->functions.count ? (uint8_t)profile->functions.at[function].class_
                                               : TF_CLASS_FUNCTION;
}

void tf_calls_begin_location(struct tf_calls *calls, uint32_t location)
{
    calls->lane = calls->lanes->lanes[location];
    calls->sampled =
        holds_samples(calls->catalog->profile, &calls->lanes->archive->locations.at[location]);
    memset(calls->invocations, 0, (calls->catalog->others + 1) * sizeof *calls->invocations);
    memset(calls->highest_band, 0, sizeof calls->highest_band);
}

static unsigned bits_in(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static void count(histogram cells, const struct call *call)
{
    cells[call->depth][call->class_][bits_in((call->end - call->start) >> 1)]++;
}

/* Close-ups are the last to go. */
static bool is_in_closeup(const struct tf_calls *calls, const struct call *call)
{
    return calls->cut <= UINT8_MAX &&
           tf_closeups_hold(calls->closeups, call->lane, call->start, call->end, call->band);
}

static bool stays(const struct tf_calls *calls, const struct call *call)
{
    return call->band >= calls->cut ||
           tf_page_windows_hold(calls->windows, call->start, call->end) ||
           is_in_closeup(calls, call);
}

static void drop_lowest_band(struct tf_calls *calls)
{
    size_t left = 0, held = 0, others = 0;
    TF_EACH (call, calls->kept) {
        if (tf_page_windows_hold(calls->windows, call->start, call->end))
            held++;
        else
            others += !is_in_closeup(calls, call);
    }
    tf_page_windows_give_way(calls->windows, held, held + others);
    calls->cut++;
    TF_EACH (call, calls->kept)
        if (stays(calls, call))
            calls->kept.at[left++] = *call;
    calls->kept.count = left;
}

/* Whether tf_level_of() is RARE_LEVEL or more. That branches on each pick, which no CPU can
 * predict. */
static bool is_rare(uint64_t number)
{
    bool rare = true;
#pragma GCC unroll 8
    for (unsigned level = 0; level < RARE_LEVEL; level++)
        rare &= (number >> level & 1) == tf_pick(level + 1, number >> level >> 1);
    return rare;
}

/* Near the root, one call of a function in 2, 8, 32 ... gets a band more, so that time steps
 * thin out fairly. A caller's band is never below a callee's, so no call loses its callers. */
static uint8_t band_of(struct tf_calls *calls, const struct call *call)
{
    unsigned band = bits_in(call->end - call->start);
    uint8_t *highest_band = &calls->highest_band[call->depth];
    if (call->depth < OUTER_DEPTH) {
        uint64_t number = calls->invocations[call->entry]++;
        /* All bands below the cut are alike. */
        if (band + RARE_LEVEL / 2 >= calls->cut || is_rare(number))
            band += (tf_level_of(number, 0) + 1) / 2;
    }
    band = band > highest_band[1] ? band : highest_band[1];
    highest_band[1] = 0;
    highest_band[0] = band > highest_band[0] ? (uint8_t)band : highest_band[0];
    return (uint8_t)band;
}

void tf_calls_add(struct tf_calls *calls, uint32_t function, size_t depth, uint64_t start,
                  uint64_t end)
{
    struct call call = {.start = start,
                        .end = end,
                        .lane = (uint16_t)calls->lane,
                        .entry = (uint16_t)tf_catalog_entry(calls->catalog, function),
                        .depth = (uint8_t)(depth < MOST_DEPTH ? depth : MOST_DEPTH - 1),
                        .class_ = class_of(calls, function)};
    calls->seen++;
    calls->too_deep += depth >= MOST_DEPTH;
    count(calls->in_trace, &call);
    if (depth >= MOST_DEPTH || calls->lane == TF_NONE)
        return;
    call.band = band_of(calls, &call);
    tf_closeups_count(calls->closeups, call.lane, start, end, call.band);
    if (stays(calls, &call))
        *TF_APPEND(calls->kept) = call;
    while (calls->kept.count > MOST_CALLS)
        drop_lowest_band(calls);
}

static uint64_t resolution(const struct tf_calls *calls)
{
    return calls->cut == 0 ? 0 : UINT64_C(1) << (calls->cut < 64 ? calls->cut - 1 : 63);
}

bool tf_calls_are_complete(const struct tf_calls *calls)
{
    return calls->cut == 0;
}

uint64_t tf_calls_unit(const struct tf_calls *calls)
{
    if (tf_page_windows_hold(calls->windows, 0, UINT64_MAX))
        return 1;
    uint64_t finest = tf_closeups_shortest(calls->closeups) / UNITS_PER_RESOLUTION;
    uint64_t unit = MIN(resolution(calls), finest) / UNITS_PER_RESOLUTION;
    return unit ? unit : 1;
}

static int by_row(const void *left, const void *right)
{
    const struct call *a = left, *b = right;
    TF_ORDER_BY(a->lane, b->lane);
    TF_ORDER_BY(a->depth, b->depth);
    TF_ORDER_BY(a->start, b->start);
    TF_ORDER_BY(a->end, b->end);
    return 0;
}

/* Encodes the calls of one lane and depth, from `first` on, and gives how many those are. */
static size_t encode_row(const struct tf_calls *calls, size_t first, uint64_t unit,
                         tf_varints *varints)
{
    const struct call *row = &calls->kept.at[first];
    size_t length = 0;
    while (first + length < calls->kept.count && row[length].lane == row->lane &&
           row[length].depth == row->depth)
        length++;
    tf_varints_add(varints, length);
    for (size_t i = 0; i < length; i++) {
        tf_varints_add(varints, row[i].start / unit - (i ? row[i - 1].end / unit : 0));
        tf_varints_add(varints, row[i].end / unit - row[i].start / unit);
        tf_varints_add(varints, row[i].entry);
    }
    return length;
}

static size_t encode_lanes(const struct tf_calls *calls, json_t *lanes, uint64_t unit)
{
    size_t size = 0, next = 0;
    for (uint32_t lane = 0; lane < calls->lanes->count; lane++) {
        tf_varints varints = {0};
        unsigned rows = 0;
        for (; next < calls->kept.count && calls->kept.at[next].lane == lane; rows++)
            next += encode_row(calls, next, unit, &varints);
        json_t *text = tf_varints_take(&varints);
        size += json_string_length(text);
        tf_page_set(json_array_get(lanes, lane), "depth", json_integer(rows));
        tf_page_set(json_array_get(lanes, lane), "calls", text);
    }
    return size;
}

static json_t *list_histogram(struct tf_calls *calls)
{
    json_t *cells = tf_page_pack("[]");
    TF_EACH (call, calls->kept)
        count(calls->on_page, call);
    for (unsigned depth = 0; depth < MOST_DEPTH; depth++)
        for (unsigned class_ = 0; class_ < TF_CLASS_N; class_++)
            for (unsigned band = 0; band < DURATION_BANDS; band++)
                if (calls->in_trace[depth][class_][band])
                    tf_page_add(cells,
                                tf_page_pack("[i s i o o]", depth, tf_class_name(class_), band,
                                             tf_page_count(calls->in_trace[depth][class_][band]),
                                             tf_page_count(calls->on_page[depth][class_][band])));
    return cells;
}

void tf_calls_write(struct tf_calls *calls, json_t *timeline, uint64_t unit, size_t room)
{
    tf_sort(calls->kept.at, calls->kept.count, sizeof *calls->kept.at, by_row);
    while (encode_lanes(calls, json_object_get(timeline, "lanes"), unit) > room)
        drop_lowest_band(calls);
    tf_page_set(timeline, "resolution", tf_page_count(resolution(calls)));
    tf_page_set(timeline, "callsInTrace", tf_page_count(calls->seen));
    tf_page_set(timeline, "callsOnPage", tf_page_count(calls->kept.count));
    tf_page_set(timeline, "tooDeep", tf_page_count(calls->too_deep));
    tf_page_set(timeline, "histogram", list_histogram(calls));
}
