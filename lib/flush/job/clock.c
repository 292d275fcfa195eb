#include "flush/job/clock.h"

#include <math.h>
#include <string.h>

/* Bounds that only a damaged image passes. Within them, no sum overflows. */
#define MAX_TIME (UINT64_C(1) << 61)
#define MAX_RUN_TICKS (UINT64_C(1) << 56)
#define MAX_TICK_NS 1000

/* Both clock sources have ticks of a few nanoseconds. */
#define ASSUMED_TICK_NS 4

/* What time synchronisation in a cluster can be trusted with. */
#define REALTIME_ERROR_NS 10000000U

/* A clock domain is the processes that read the same counter. */
struct domain_key {
    char name[sizeof((struct tf_clock *)0)->domain];
    uint32_t source;
};

struct domain {
    struct tf_clock_point first, last;
    struct tf_clock_offset offsets[2];
    int64_t realtime_offset;
};

/* The clock domain of the lowest rank that left an image. */
struct reference {
    char name[sizeof((struct tf_clock *)0)->domain];
    int64_t realtime_offset;
    bool present;
};

static void find_extent(struct tf_flush *flush)
{
    const struct tf_header *header = &flush->image.header;
    uint64_t start = header->clock.start.ticks;
    uint64_t end = header->end_time ?: header->clock.later[header->clock.latest].ticks;
    for (uint32_t i = 0; i < flush->location_count; i++) {
        const struct tf_thread *thread = flush->locations[i].thread;
        if (thread->first_time && thread->first_time < start)
            start = thread->first_time;
        if (!header->end_time)
            end = MAX(end, thread->now + 1);
    }
    if (start > MAX_TIME || (end > start && end - start > MAX_RUN_TICKS)) {
        tf_image_damaged(&flush->image, "its start or end is out of range");
        start = start > MAX_TIME ? 0 : start;
        end = start + MAX_RUN_TICKS;
    }
    flush->time.start = start;
    flush->time.end = MAX(start, end);

    for (uint32_t i = 0; i < flush->location_count; i++) {
        struct tf_location *location = &flush->locations[i];
        const struct tf_thread *thread = location->thread;
        location->start = tf_clamp_ticks(&flush->time, thread->first_time);
        uint64_t ended = thread->ended_time ? MAX(thread->ended_time, thread->now) : UINT64_MAX;
        location->end = tf_clamp_ticks(&flush->time, MAX(location->start, ended));
    }
}

static bool is_measured(const struct tf_clock_offset *offset)
{
    return offset->monotonic_ns && offset->monotonic_ns < MAX_TIME &&
           offset->offset_ns < (int64_t)MAX_TIME && offset->offset_ns > -(int64_t)MAX_TIME;
}

static void combine_domains(void *into, const void *from)
{
    struct domain *domain = into;
    const struct domain *other = from;
    if (other->first.ticks < domain->first.ticks)
        domain->first = other->first;
    if (other->last.ticks > domain->last.ticks)
        domain->last = other->last;
    for (int i = 0; i < 2; i++)
        if (!is_measured(&domain->offsets[i]) ||
            (is_measured(&other->offsets[i]) &&
             other->offsets[i].error_ns < domain->offsets[i].error_ns))
            domain->offsets[i] = other->offsets[i];
}

static void combine_references(void *into, const void *from)
{
    if (!((struct reference *)into)->present)
        memcpy(into, from, sizeof(struct reference));
}

static bool calibrate(struct tf_timebase *time, const struct domain *domain)
{
    struct tf_clock_point first = domain->first, last = domain->last;
    if (last.ticks <= first.ticks || last.monotonic_ns <= first.monotonic_ns ||
        last.ticks > MAX_TIME || last.monotonic_ns > MAX_TIME)
        return false;
    __int128 length = ((__int128)(last.monotonic_ns - first.monotonic_ns) << TF_TICK_SHIFT) /
                      (last.ticks - first.ticks);
    if (!length || length > (__int128)MAX_TICK_NS << TF_TICK_SHIFT)
        return false;
    __int128 start =
        first.monotonic_ns + (((__int128)time->start - first.ticks) * length >> TF_TICK_SHIFT);
    __int128 end =
        first.monotonic_ns + (((__int128)time->end - first.ticks) * length >> TF_TICK_SHIFT);
    time->origin = first;
    time->tick_length = (int64_t)length;
    return start >= 0 && end <= MAX_TIME;
}

static double drift_of(const struct tf_clock_offset *offsets)
{
    return (double)(offsets[1].offset_ns - offsets[0].offset_ns) /
           (double)(offsets[1].monotonic_ns - offsets[0].monotonic_ns);
}

static void choose_offsets(struct tf_flush *flush, const struct domain *domain,
                           const struct reference *reference)
{
    struct tf_timebase *time = &flush->time;
    struct tf_clock_offset *offsets = time->offsets;
    const struct tf_clock_offset *measured = domain->offsets;
    if (is_measured(&measured[0]) && is_measured(&measured[1]) &&
        measured[0].monotonic_ns < measured[1].monotonic_ns) {
        memcpy(offsets, measured, sizeof time->offsets);
        time->error_ns = MAX(measured[0].error_ns, measured[1].error_ns);
        /* A reader's clock must not run backwards, nor below zero. */
        if (fabs(drift_of(offsets)) < 0.5 && (int64_t)tf_corrected_ns(time, time->start) >= 0)
            return;
    }

    struct tf_clock_offset only = measured[is_measured(&measured[0]) ? 0 : 1];
    uint64_t start = tf_timestamp(time, time->start), end = tf_timestamp(time, time->end);
    bool foreign = strcmp(flush->image.header.clock.domain, reference->name) != 0;
    if (!is_measured(&only)) {
        only = (struct tf_clock_offset){0};
        if (foreign && !flush->missing) {
            only.offset_ns = domain->realtime_offset - reference->realtime_offset;
            only.error_ns = REALTIME_ERROR_NS;
            tf_flush_warn(flush, "the clocks of some hosts were not compared: they are aligned by "
                                 "their time of day");
        }
    } else if (only.offset_ns || only.error_ns) {
        /* Without a second measurement, the drift stays in. Quartz is good to 50 in a million. */
        only.error_ns = MAX(only.error_ns, only.error_ns + (end - start) / 20000);
    }
    only.offset_ns = MAX(only.offset_ns, -(int64_t)start);
    offsets[0] = offsets[1] = only;
    offsets[0].monotonic_ns = start;
    offsets[1].monotonic_ns = end + 1;
    time->error_ns = only.error_ns;
}

void tf_clock_unify(struct tf_flush *flush)
{
    const struct tf_clock *clock = &flush->image.header.clock;
    struct tf_timebase *time = &flush->time;
    find_extent(flush);

    struct domain_key key = {.source = flush->missing ? TF_NONE : clock->source};
    memcpy(key.name, clock->domain, strlen(clock->domain));
    struct domain domain = {clock->start,
                            clock->later[clock->latest],
                            {clock->offsets[0], clock->offsets[1]},
                            (int64_t)(clock->start_realtime_ns % (2 * MAX_TIME)) -
                                (int64_t)(clock->start.monotonic_ns % MAX_TIME)};
    struct tf_table domains = {.value_size = sizeof domain};
    uint32_t index = tf_table_add(&domains, &key, sizeof key);
    memcpy(tf_table_value(&domains, index), &domain, sizeof domain);
    tf_unify(&flush->tree, &domains, combine_domains);
    memcpy(&domain, tf_table_value(&domains, index), sizeof domain);

    struct reference reference = {.realtime_offset = domain.realtime_offset,
                                  .present = !flush->missing};
    memcpy(reference.name, key.name, sizeof key.name);
    tf_allreduce(&flush->tree, &reference, sizeof reference, combine_references);

    if (!calibrate(time, &domain)) {
        time->origin =
            (struct tf_clock_point){time->start, clock->start.monotonic_ns % (MAX_TIME / 2)};
        time->tick_length = (int64_t)ASSUMED_TICK_NS << TF_TICK_SHIFT;
        if (!flush->missing && clock->source != TF_CLOCK_MONOTONIC)
            tf_flush_warn(flush, "a clock was never calibrated: its times are not to scale");
    }
    choose_offsets(flush, &domain, &reference);
    time->realtime_offset = reference.realtime_offset;
    /* Each host is compared with rank 0's, so two others may be off in opposite directions. */
    time->error_ns = MIN(time->error_ns, MAX_TIME) << (domains.total > 2);
    tf_table_free(&domains);
}

uint64_t tf_corrected_ns(const struct tf_timebase *time, uint64_t ticks)
{
    const struct tf_clock_offset *offsets = time->offsets;
    uint64_t ns = tf_timestamp(time, tf_clamp_ticks(time, ticks));
    int64_t drifted = llrint(drift_of(offsets) * (double)(int64_t)(ns - offsets[0].monotonic_ns));
    return ns + (uint64_t)(offsets[0].offset_ns + drifted);
}

uint64_t tf_job_ns(const struct tf_flush *flush, uint64_t ticks)
{
    return flush->missing ? 0 : tf_corrected_ns(&flush->time, ticks) - flush->job.start_ns;
}

uint64_t tf_band_ns(const struct tf_flush *flush, unsigned band)
{
    if (!band)
        return 0;
    /* A stretch of one tick less, read off rounded timestamps, is still shorter than this. */
    return tf_duration_ns(&flush->time, band < TF_BANDS ? UINT64_C(1) << band : UINT64_MAX) + 1;
}
