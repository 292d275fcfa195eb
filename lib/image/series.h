/* The time-resolved profile in an image: header.sections[TF_SECTION_SERIES] refers to
 *
 *   | tf_series | row 0 | row 1 | ... |         a row:  | tf_interval | lanes | shares |
 *
 * A row holds what happened in one interval. Rows are in no order. One is filled in while its
 * `end` is 0, and two neighbours are merged into a free row before they are given up. So at any
 * instant a reader gets each moment once if it takes the rows by rising start, the longest first,
 * and skips those that begin inside the one before. Times are ticks. */
#ifndef TF_IMAGE_SERIES_H
#define TF_IMAGE_SERIES_H

#include <stddef.h>
#include <stdint.h>

#include "image/vocabulary.h"

#define TF_SERIES_MAX_ROWS 130U
#define TF_SERIES_MAX_LANES 66U
#define TF_SERIES_MAX_SHARES 32U

struct tf_series {
    uint32_t rows, lanes, shares;
    uint32_t reserved;
};

struct tf_interval {
    uint64_t start, end;
    float starved;  /* for how long the main thread waited for a CPU */
    uint32_t paths; /* about how many of its paths it called; after a merge, the higher count */
};

/* Lane i is the thread with index i, except for the last two. They sum up the threads beyond:
 * first the workers (see flush/job/efficiency.h), then the others. */
#define TF_SERIES_SUM_LANES 2U

struct tf_lane {
    float time[TF_ACTIVITY_N];
};

/* One of the regions with the most exclusive time in the interval, over all threads. */
struct tf_share {
    uint32_t region; /* its id */
    float exclusive; /* 0 in an unused share */
    float calls;
};

static inline size_t tf_series_row_size(const struct tf_series *series)
{
    return (sizeof(struct tf_interval) + series->lanes * sizeof(struct tf_lane) +
            series->shares * sizeof(struct tf_share) + 7) &
           ~(size_t)7;
}

static inline struct tf_lane *tf_lanes_of(const struct tf_interval *row)
{
    return (struct tf_lane *)(row + 1);
}

static inline struct tf_share *tf_shares_of(const struct tf_series *series,
                                            const struct tf_interval *row)
{
    return (struct tf_share *)(tf_lanes_of(row) + series->lanes);
}

_Static_assert(sizeof(struct tf_interval) == 24 && sizeof(struct tf_lane) == 16 &&
                   sizeof(struct tf_share) == 12,
               "part of the format");

#endif
