/* Memory that keeps growing. Programs allocate as they start and then hold steady, or go up and
 * down. So it goes by the least memory in each part of the run, which must rise in nearly all parts
 * after the first. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/detector.h"

#define PARTS 6U
#define LEAST_BYTES (16.0 * 1024 * 1024)
#define LEAST_SHARE 0.05
/* In a shorter run, starting up takes more than the first part. */
#define LEAST_RUN_NS 0.5e9

/* The least memory in a part of the run, and when that was. */
struct floor {
    double bytes, ns; /* 0 bytes: no value */
};

struct growth {
    const struct tf_archive *archive;
    const struct tf_profile *profile;
    uint32_t member;
    struct floor (*floors)[PARTS]; /* by rank */
};

static void *start(struct tf_archive *archive, const struct tf_profile *profile)
{
    struct growth *growth = tf_allocate(1, sizeof *growth);
    *growth = (struct growth){archive, profile, TF_NONE,
                              tf_allocate(archive->ranks, sizeof *growth->floors)};
    for (uint32_t i = 0; i < archive->members.count; i++)
        if (strcmp(archive->members.at[i].name, "resident_memory") == 0)
            growth->member = i;
    return growth;
}

static void on_event(void *state, const struct tf_event *event)
{
    struct growth *growth = state;
    const struct tf_archive *archive = growth->archive;
    const struct tf_archive_metric *metric = &archive->metrics.at[event->ref];
    const struct tf_profile_part *held = &growth->profile->part;
    uint64_t time = tf_archive_since(archive, event->time);
    uint32_t rank = archive->locations.at[event->location].rank;
    if (time < held->from || growth->profile->ranks.at[rank].missing)
        return;
    for (uint32_t i = 0; i < metric->count && growth->member != TF_NONE; i++) {
        if (archive->metric_members.at[metric->first + i] != growth->member)
            continue;
        uint64_t part = (time - held->from) / ((held->to - held->from) / PARTS + 1);
        double bytes = tf_event_value(archive, event, i);
        struct floor *floors = growth->floors[rank];
        if (part < PARTS && (floors[part].bytes <= 0 || bytes < floors[part].bytes))
            floors[part] = (struct floor){bytes, (double)time};
    }
}

/* Where the growth since the second part ends, or null if there is none. The last part may fall, as
 * memory is freed at the end. */
static const struct floor *peak_of_growth(const struct floor floors[PARTS])
{
    const struct floor *base = &floors[1];
    const struct floor *peak =
        &floors[PARTS - 1 - (floors[PARTS - 1].bytes < floors[PARTS - 2].bytes)];
    double grown = peak->bytes - base->bytes;
    if (base->bytes <= 0 || grown < fmax(LEAST_BYTES, LEAST_SHARE * base->bytes))
        return NULL;
    unsigned rises = 0;
    for (const struct floor *floor = base; floor < peak; floor++)
        rises += floor->bytes > 0 && floor[1].bytes - floor->bytes >= grown / 20;
    return rises >= 3 || (rises == 2 && peak->bytes - peak[-1].bytes >= grown / 4 &&
                          peak[-1].bytes - peak[-2].bytes >= grown / 4)
               ? peak
               : NULL;
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    struct growth *growth = state;
    const struct floor *base = NULL, *peak = NULL;
    uint32_t worst = 0;
    for (uint32_t rank = 0; rank < growth->archive->ranks; rank++) {
        const struct floor *floors = growth->floors[rank], *top = peak_of_growth(floors);
        if (top && (!peak || top->bytes - floors[1].bytes > peak->bytes - base->bytes))
            base = &floors[1], peak = top, worst = rank;
    }
    if (peak && tf_time_held(profile) >= LEAST_RUN_NS) {
        struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_MEMORY);
        double rate = (peak->bytes - base->bytes) / (peak->ns - base->ns) * 1e9;
        bool hourly = peak->ns > 3600e9;
        *TF_APPEND(finding->ranks) = worst;
        for (uint32_t rank = 0; rank < growth->archive->ranks; rank++)
            if (rank != worst && peak_of_growth(growth->floors[rank]))
                *TF_APPEND(finding->ranks) = rank;
        finding->from = base->ns;
        finding->headline =
            tf_format("Growing memory: %s goes from %s at %s to %s at %s.",
                      tf_rank_phrase(profile, worst).text, tf_size(base->bytes).text,
                      tf_time(base->ns).text, tf_size(peak->bytes).text, tf_time(peak->ns).text);
        finding->detail = tf_format(
            "That is %s %s; it keeps growing on %s.", tf_size(hourly ? 3600 * rate : rate).text,
            hourly ? "an hour" : "a second", tf_plural(finding->ranks.count, "rank").text);
    }
    free(growth->floors);
    free(growth);
}

const struct tf_detector tf_memory_growth_detector = {.event_kinds = TF_EVENT_BIT(TF_EVENT_METRIC),
                                                      .start = start,
                                                      .event = on_event,
                                                      .finish = finish};
