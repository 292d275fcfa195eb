/* The time-resolved profile on one grid. Each rank has intervals of its own; here they are brought
 * to common ones of equal length. A share is NaN where nothing was measured. */
#ifndef TF_ANALYSIS_SERIES_H
#define TF_ANALYSIS_SERIES_H

#include "analysis/efficiency.h"

#define TF_MOST_INTERVALS 96U
#define TF_REPORT_INTERVALS 20U
#define TF_SERIES_FUNCTIONS 9U

struct tf_grid {
    unsigned count; /* at most TF_MOST_INTERVALS */
    double from, length;
};

/* Over the time that the profile holds. */
static inline struct tf_grid tf_grid_of(const struct tf_profile *profile, unsigned count)
{
    return (struct tf_grid){count, (double)profile->part.from, tf_time_held(profile) / count};
}

/* When an interval begins. */
static inline double tf_grid_time(struct tf_grid grid, unsigned interval)
{
    return grid.from + interval * grid.length;
}

/* False if the interval was hardly measured, as during MPI_Init: then it has no efficiency. */
bool tf_interval_efficiency(const struct tf_profile *profile, struct tf_grid grid,
                            unsigned interval, struct tf_efficiency *efficiency);

/* The function with the most exclusive time in an interval, or TF_NONE. */
uint32_t tf_heaviest_function(const struct tf_profile *profile, struct tf_grid grid,
                              unsigned interval);

/* The shares of all threads' time. The last row is that of all other functions. */
struct tf_function_shares {
    uint32_t
        functions[TF_SERIES_FUNCTIONS]; /* the heaviest first; TF_NONE for a row that is unused */
    double rows[TF_SERIES_FUNCTIONS + 1][TF_MOST_INTERVALS];
};

void tf_function_shares_of(const struct tf_profile *profile, struct tf_grid grid,
                           struct tf_function_shares *shares);

/* The useful share of the main threads' time, on the ranks from `first` up to, but without, `end`.
 */
void tf_useful_shares_of(const struct tf_profile *profile, struct tf_grid grid, size_t first,
                         size_t end, double shares[TF_MOST_INTERVALS]);

#endif
