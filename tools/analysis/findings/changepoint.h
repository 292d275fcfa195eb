/* Change-point detection: finds where the time for a unit of progress rises, at once or steadily.
 */
#ifndef TF_FINDINGS_CHANGEPOINT_H
#define TF_FINDINGS_CHANGEPOINT_H

#include <stdbool.h>
#include <stddef.h>

/* Intervals from `first` up to, but without, `end`. */
struct tf_series_segment {
    size_t first, end;
};

static inline double tf_sum_over(const double *values, struct tf_series_segment segment)
{
    double sum = 0;
    for (size_t i = segment.first; i < segment.end; i++)
        sum += values[i];
    return sum;
}

/* By interval. */
struct tf_paced_series {
    const double *lengths, *time, *progress;
    double least_progress; /* that gives a ratio which means something */
};

struct tf_rise {
    bool is_steady;                /* else it is one step */
    struct tf_series_segment low;  /* before it */
    struct tf_series_segment high; /* where it is highest */
    struct tf_series_segment all;  /* where it is above `low` */
    size_t edge;                   /* where one step would explain most */
};

/* False unless one rise explains most of how time / progress varies within `range`. A step lies
 * after the first tenth, as a warm-up is no change, and may be undone later. */
bool tf_find_rise(const struct tf_paced_series *series, struct tf_series_segment range,
                  struct tf_rise *rise);

#endif
