/* Change-point detection: finds the segment of a time series whose mean differs from the rest. */
#ifndef TF_FINDINGS_CHANGEPOINT_H
#define TF_FINDINGS_CHANGEPOINT_H

#include <stdbool.h>
#include <stddef.h>

/* Intervals from `first` up to, but without, `end`. */
struct tf_series_segment {
    size_t first, end;
};

/* Interval i is lengths[i] long and holds amounts[i]. Looks within `range` for the segment whose
 * amount per length is most clearly higher than the rest's, or lower if `sign` is -1. It begins
 * after the first tenth of the range, as a warm-up is no change. False unless that one step
 * explains most of how the series varies. */
bool tf_find_step_change(const double *lengths, const double *amounts,
                         struct tf_series_segment range, int sign,
                         struct tf_series_segment *segment);

#endif
