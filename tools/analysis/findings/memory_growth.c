/* Memory that keeps growing. Programs allocate as they start or begin a phase, and then hold steady
 * or go up and down. So it goes by the memory that a rank keeps: the least that it has from each
 * time on. That must rise in nearly all parts of the run after the first, and still do so at the
 * end. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/detector.h"
#include "analysis/findings/sites.h"

#define PARTS 6U
#define BINS (16U * PARTS)
#define LEAST_BYTES (16.0 * 1024 * 1024)
#define LEAST_SHARE 0.05
/* In a shorter run, starting up takes more than the first part. */
#define LEAST_RUN_NS 0.5e9

/* Growth has stopped if the end of the run is flat for this long, and for this share of it. */
#define FLAT_NS 0.2e9
#define FLAT_SHARE 0.08
#define FLAT_LASTING_SHARE 0.25

/* Of the growth, for a function to be named. */
#define LEAST_OWNED_SHARE 0.25

/* The least memory in a stretch of the run, and when that was. */
struct floor {
    double bytes, ns; /* 0 bytes: no value */
};

struct rank_floors {
    double from, to;
    struct floor bins[BINS];
};

struct growth {
    const struct tf_archive *archive;
    uint32_t member;
    struct rank_floors *ranks;
};

/* Of one rank. There is none if `bytes` is 0. */
struct rise {
    struct floor base, peak;
    double bytes;
};

/* MPI takes memory as it starts, and gives it back as it ends. */
static void set_span(struct rank_floors *floors, const struct tf_profile *profile,
                     const struct tf_profile_rank *rank)
{
    double from = INFINITY, to = 0;
    TF_EACH (interval, rank->intervals)
        if (interval->rated.end > interval->rated.start + 1) {
            from = fmin(from, interval->rated.start);
            to = interval->rated.end;
        }
    floors->from = fmax(from < to ? from : 0, (double)profile->part.from);
    floors->to = rank->missing ? 0 : fmin(from < to ? to : INFINITY, (double)profile->part.to);
}

static void *start(struct tf_archive *archive, const struct tf_profile *profile)
{
    struct growth *growth = tf_allocate(1, sizeof *growth);
    *growth = (struct growth){archive, TF_NONE, tf_allocate(archive->ranks, sizeof *growth->ranks)};
    for (uint32_t i = 0; i < archive->members.count; i++)
        if (strcmp(archive->members.at[i].name, "resident_memory") == 0)
            growth->member = i;
    for (uint32_t rank = 0; rank < archive->ranks; rank++)
        set_span(&growth->ranks[rank], profile, &profile->ranks.at[rank]);
    return growth;
}

static void on_event(void *state, const struct tf_event *event)
{
    struct growth *growth = state;
    const struct tf_archive *archive = growth->archive;
    const struct tf_archive_metric *metric = &archive->metrics.at[event->ref];
    struct rank_floors *floors = &growth->ranks[archive->locations.at[event->location].rank];
    double time = (double)tf_archive_since(archive, event->time);
    if (time < floors->from || time > floors->to)
        return;
    for (uint32_t i = 0; i < metric->count && growth->member != TF_NONE; i++) {
        if (archive->metric_members.at[metric->first + i] != growth->member)
            continue;
        double bytes = tf_event_value(archive, event, i);
        struct floor *bin =
            &floors->bins[(size_t)(BINS * (time - floors->from) / (floors->to - floors->from + 1))];
        if (bin->bytes <= 0 || bytes < bin->bytes)
            *bin = (struct floor){bytes, time};
    }
}

/* Gives each bin what is kept from it on, and returns the last one that counts: a program may free
 * its memory as it ends. */
static size_t find_kept(const struct floor *bins, struct floor *kept)
{
    size_t last = BINS - 1;
    for (size_t i = last; i-- > BINS - BINS / PARTS - 1;)
        if (bins[i].bytes > 1.02 * bins[last].bytes)
            last = i;
    kept[last] = bins[last];
    for (size_t i = last; i-- > 0;)
        kept[i] = bins[i].bytes > 0 && bins[i].bytes <= kept[i + 1].bytes ? bins[i] : kept[i + 1];
    return last;
}

static struct rise rise_of(const struct rank_floors *floors)
{
    const size_t part = BINS / PARTS;
    struct floor kept[BINS];
    size_t last = find_kept(floors->bins, kept), top = last, rises = 0;
    struct rise rise = {kept[part], kept[last], kept[last].bytes - kept[part].bytes};
    double span = floors->to - floors->from;
    if (span < LEAST_RUN_NS || rise.bytes < fmax(LEAST_BYTES, LEAST_SHARE * rise.base.bytes))
        return (struct rise){0};
    for (size_t i = part; i < last; i += part)
        rises += kept[i + part < last ? i + part : last].bytes - kept[i].bytes >= rise.bytes / 20;
    while (kept[top - 1].bytes >= rise.peak.bytes - rise.bytes / 50)
        top--;
    bool is_lasting = kept[top].ns - floors->from >= TF_LASTING_NS;
    bool has_stopped = rise.peak.ns - kept[top].ns >
                       fmax(FLAT_NS, span * (is_lasting ? FLAT_LASTING_SHARE : FLAT_SHARE));
    return rises >= PARTS - 2 && !has_stopped ? rise : (struct rise){0};
}

/* By how much an amount has grown meanwhile. The last slots may hold what the end has freed. */
static double growth_in(const struct tf_profile_machine *machine, const double *slots,
                        struct rise rise)
{
    double last = machine->slot_count - 1.0;
    double from = fmin((rise.base.ns - machine->slots_from) / machine->slot_length, last);
    double to = fmin((rise.peak.ns - machine->slots_from) / machine->slot_length, last);
    if (to < 1)
        return 0;
    return fmax(slots[(size_t)to], slots[(size_t)to - 1]) - slots[(size_t)fmax(from, 0)];
}

/* The path that has kept most, of the function that has; or null. `*bytes` is that function's. */
static const struct tf_profile_site *find_keeper(const struct tf_profile *profile,
                                                 const struct tf_profile_machine *machine,
                                                 struct rise rise, double *bytes)
{
    const struct tf_profile_site *keeper = NULL;
    double keepers_own = *bytes = 0;
    TF_EACH (site, machine->sites) {
        double own = growth_in(machine, site->slots, rise), all = 0;
        uint32_t owner = tf_owner_of_site(profile, site);
        TF_EACH (other, machine->sites)
            if (other->kind == TF_SITE_MEMORY && tf_owner_of_site(profile, other) == owner)
                all += growth_in(machine, other->slots, rise);
        if (site->kind == TF_SITE_MEMORY && all >= LEAST_OWNED_SHARE * rise.bytes &&
            (all > *bytes || (all >= *bytes && own > keepers_own)))
            keeper = site, keepers_own = own, *bytes = all;
    }
    return keeper;
}

/* What was allocated earlier and is touched only now has an end. So has tracefit's buffer. */
static bool was_reserved(const struct tf_profile *profile, const struct tf_profile_machine *machine,
                         struct rise rise)
{
    return machine->slot_count && !find_keeper(profile, machine, rise, &(double){0}) &&
           growth_in(machine, machine->data_bytes, rise) < LEAST_OWNED_SHARE * rise.bytes;
}

static double rate_of(struct rise rise)
{
    return rise.bytes / fmax(1, rise.peak.ns - rise.base.ns);
}

/* The ranks of a host use up its memory together. */
static struct tf_phrase describe_end(const struct tf_profile *profile, const struct rise *rises,
                                     uint32_t worst)
{
    const struct tf_profile_machine *machine = &profile->ranks.at[worst].machine;
    double rate = 0;
    TF_EACH (rank, profile->ranks)
        if (rank->node == profile->ranks.at[worst].node)
            rate += rate_of(rises[rank - profile->ranks.at]);
    if (machine->bytes_left_time <= 0)
        return tf_phrase("%s", "");
    return tf_phrase(" The %s's memory would run out about %s into the run.",
                     machine->limited_by_cgroup ? "cgroup" : "host",
                     tf_time(machine->bytes_left_time + machine->bytes_left / rate).text);
}

static void name_keeper(struct tf_finding *finding, const struct tf_profile *profile,
                        const struct tf_profile_machine *machine, struct rise rise)
{
    double bytes;
    const struct tf_profile_site *keeper = find_keeper(profile, machine, rise, &bytes);
    if (keeper && (finding->function = tf_owner_of_site(profile, keeper)) != TF_NONE) {
        tf_list_site(finding, profile, keeper);
        finding->advice =
            tf_copy_text("Free what it allocates, use it again, or bound what it stores.");
        finding->evidence = tf_format(
            "resident memory; by samples of allocations, this function took and kept about %s",
            tf_size(bytes).text);
        return;
    }
    finding->advice =
        tf_copy_text("Look with a heap profiler, and at pools of memory, threads that "
                     "are never joined, and MPI's handles.");
    finding->evidence = tf_format(
        "resident memory%s",
        machine->is_known ? "; no function's calls of malloc, new or mmap account for it" : "");
}

static void report(struct tf_findings *found, const struct tf_profile *profile,
                   const struct rise *rises, const double *amounts)
{
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_MEMORY);
    tf_rank_by(finding, profile, amounts, 0);
    uint32_t worst = *finding->ranks.at;
    struct rise rise = rises[worst];
    bool hourly = rise.peak.ns > 3600e9;
    finding->from = rise.base.ns;
    finding->headline = tf_format("Growing memory: %s goes from %s at %s to %s at %s.",
                                  tf_rank_phrase(profile, worst).text,
                                  tf_size(rise.base.bytes).text, tf_time(rise.base.ns).text,
                                  tf_size(rise.peak.bytes).text, tf_time(rise.peak.ns).text);
    finding->detail = tf_format(
        "That is %s %s; it keeps growing on %s.%s",
        tf_size(rate_of(rise) * (hourly ? 3600e9 : 1e9)).text, hourly ? "an hour" : "a second",
        tf_plural(finding->ranks.count, "rank").text, describe_end(profile, rises, worst).text);
    name_keeper(finding, profile, &profile->ranks.at[worst].machine, rise);
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    struct growth *growth = state;
    struct rise *rises = tf_allocate(profile->ranks.count, sizeof *rises);
    double *amounts = tf_allocate(profile->ranks.count, sizeof *amounts), all = 0;
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++) {
        struct rise rise = rise_of(&growth->ranks[rank]);
        if (rise.bytes > 0 && !was_reserved(profile, &profile->ranks.at[rank].machine, rise))
            all += amounts[rank] = (rises[rank] = rise).bytes;
    }
    if (all > 0)
        report(found, profile, rises, amounts);
    free(amounts);
    free(rises);
    free(growth->ranks);
    free(growth);
}

const struct tf_detector tf_memory_growth_detector = {.event_kinds = TF_EVENT_BIT(TF_EVENT_METRIC),
                                                      .start = start,
                                                      .event = on_event,
                                                      .finish = finish};
