/* Turns one process's ticks into the CLOCK_MONOTONIC of its host. job/clock.h sets it up. */
#ifndef TF_FLUSH_STATE_TIMEBASE_H
#define TF_FLUSH_STATE_TIMEBASE_H

#include "image/format.h"

/* The length of a tick is a fixed-point number with this many bits after the point. */
#define TF_TICK_SHIFT 40

struct tf_timebase {
    uint64_t start, end; /* of this process, in ticks */
    struct tf_clock_point origin;
    int64_t tick_length;               /* in nanoseconds << TF_TICK_SHIFT */
    struct tf_clock_offset offsets[2]; /* at rising times */
    uint64_t error_ns;
    int64_t realtime_offset; /* the time since 1970 minus CLOCK_MONOTONIC */
};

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

#endif
