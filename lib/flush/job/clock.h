/* From ticks to nanoseconds, and from a host's nanoseconds to the job's.
 *
 * Events are written in the CLOCK_MONOTONIC of their host. Processes that read the same counter
 * share one calibration and one pair of offsets, so their events keep their true order. */
#ifndef TF_FLUSH_CLOCK_H
#define TF_FLUSH_CLOCK_H

#include "image/format.h"

#define TF_TICK_SHIFT 40

struct tf_flush;

struct tf_timebase {
    uint64_t start, end; /* of this process, in ticks */
    struct tf_clock_point origin;
    int64_t tick_length;               /* in nanoseconds << TF_TICK_SHIFT */
    struct tf_clock_offset offsets[2]; /* at rising times */
    uint64_t error_ns;
    int64_t realtime_offset; /* the time since 1970 minus CLOCK_MONOTONIC */
};

/* Collective. The locations are known, and get their start and end. */
void tf_clock_unify(struct tf_flush *flush);

/* The timestamp of an event. `ticks` is from `start` to `end`. */
static inline uint64_t tf_timestamp(const struct tf_timebase *time, uint64_t ticks)
{
    __int128 distance = (int64_t)(ticks - time->origin.ticks);
    return time->origin.monotonic_ns + (uint64_t)(distance * time->tick_length >> TF_TICK_SHIFT);
}

/* The length of a stretch of time. */
static inline uint64_t tf_duration_ns(const struct tf_timebase *time, uint64_t ticks)
{
    unsigned __int128 ns = (unsigned __int128)ticks * (uint64_t)time->tick_length >> TF_TICK_SHIFT;
    return ns < INT64_MAX ? (uint64_t)ns : INT64_MAX;
}

static inline uint64_t tf_clamp_ticks(const struct tf_timebase *time, uint64_t ticks)
{
    return ticks < time->start ? time->start : ticks > time->end ? time->end : ticks;
}

/* What a reader makes of the timestamp of any tick, once it has applied the offsets. */
uint64_t tf_corrected_ns(const struct tf_timebase *time, uint64_t ticks);

/* A point in time as the summary and the profile give it: from the job's start. */
uint64_t tf_job_ns(const struct tf_flush *flush, uint64_t ticks);

#endif
