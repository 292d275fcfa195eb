/* Windows: stretches of the run from which nothing is dropped. TF_SECTION_WINDOWS lists them.
 *
 * While a process has windows it writes every record, also to partitions that the cut has closed.
 * A bin of such a partition lasts as long as a window that it reaches into. It has records from
 * outside the window too, and a free bin still has those that it had. So a reader goes by time, and
 * takes from a closed partition
 *
 *   - the calls that overlap a window, and
 *   - the other records that both start and end in one.
 *
 * The band of calls that was closed last may be fading: some of its bins are left all over the run.
 * Their calls count too, but for the last of each bin, whose callers may have been in the next. */
#ifndef TF_IMAGE_WINDOWS_H
#define TF_IMAGE_WINDOWS_H

#include "image/partition.h"

enum tf_window_reason { TF_WINDOW_SAMPLE, TF_WINDOW_SLOW, TF_WINDOW_REASON_N };

#define TF_SLOW_WINDOWS 8U
#define TF_SLOWEST 3U /* of those, the ones that matter most */
#define TF_MAX_WINDOWS 160U
#define TF_FADING_SHARES 16U

/* Those of one reason are dropped by rising priority. Ranks give the same step about the same. */
struct tf_window {
    uint64_t from, to; /* its first and last tick */
    uint64_t usual;    /* the ticks of a usual step at its time; 0 if it has no steps */
    uint64_t slowest;  /* in a slow one: those of the slow step */
    uint32_t steps;    /* 0 if it is just a stretch of time */
    uint16_t priority; /* 0 in an unused entry */
    uint16_t reserved;
};

struct tf_windows {
    uint64_t held_from;  /* nothing is dropped from this tick on: the step under way */
    uint64_t held_usual; /* as tf_window.usual, if a function has begun that step; or 0 */
    uint16_t count;      /* of the entries */
    uint8_t fading;      /* how many of TF_FADING_SHARES are left of the band below the cut */
    uint8_t stopped;     /* the process has given up windows, and no entry counts */
    uint32_t reserved;
    struct tf_window at[]; /* TF_SLOW_WINDOWS for slow steps, and then those for samples */
};

_Static_assert(sizeof(struct tf_window) == 40 && sizeof(struct tf_windows) == 24,
               "part of the format");

static inline enum tf_window_reason tf_window_reason_at(unsigned index)
{
    return index < TF_SLOW_WINDOWS ? TF_WINDOW_SLOW : TF_WINDOW_SAMPLE;
}

/* Whether it is the band of calls below the cut. */
static inline bool tf_may_be_fading(const struct tf_cut *cut, unsigned partition)
{
    return cut->band && partition + 1 == TF_FIRST_CALL_PARTITION + cut->band;
}

/* A call in this band is shorter than this. */
static inline uint64_t tf_band_reach(unsigned band)
{
    return band < 62 ? UINT64_C(2) << band : UINT64_C(1) << 63;
}

#endif
