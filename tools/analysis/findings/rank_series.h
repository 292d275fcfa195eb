/* A rank's intervals, turned into one row of values for each function that the user could change.
 *
 * Time that samples found in the system, such as a sleep or memcpy, is in its callers' rows. A
 * throttled function's is in its caller's row all through, so that throttling changes no row. */
#ifndef TF_FINDINGS_RANK_SERIES_H
#define TF_FINDINGS_RANK_SERIES_H

#include "analysis/findings/changepoint.h"
#include "analysis/findings/findings.h"
#include "read/archive/event.h"

/* What a slowdown, spikes or stalls must cost to be a finding. */
static inline double tf_least_loss(const struct tf_profile *profile)
{
    return 0.05 * tf_time_held(profile) + 2 * TF_NOTICEABLE_NS;
}

struct tf_system_caller {
    uint32_t function, caller;
    double *time; /* by interval */
};

/* An interval does not say who called the system's code, but the samples in the timeline do. Start
 * with zeros. */
struct tf_system_callers {
    struct tf_map indexes; /* (function, caller) -> its place in `list` */
    TF_ARRAY(struct tf_system_caller) list;
};

/* Takes each Enter and Leave of the rank's locations of samples. */
void tf_system_callers_add(struct tf_system_callers *callers, const struct tf_profile *profile,
                           const struct tf_archive *archive, const struct tf_event *event);
void tf_system_callers_free(struct tf_system_callers *callers);

/* One function on one rank, by interval. */
struct tf_function_series {
    uint32_t function;
    double *time, *calls;
};

struct tf_rank_series {
    const struct tf_profile *profile;
    const struct tf_profile_rank *rank;
    double *lengths, *run_queue_wait;
    double *paths;     /* how many call paths ran, or else how many functions */
    double *unsampled; /* useful time that no sample speaks for, where functions are sampled */
    struct tf_series_segment running; /* after MPI_Init and before MPI_Finalize */
    TF_ARRAY(struct tf_function_series) functions;
    TF_ARRAY(struct tf_function_series) throttled; /* in the moments when they were patched */
};

struct tf_rank_series tf_rank_series_of(const struct tf_profile *profile,
                                        const struct tf_profile_rank *rank,
                                        const struct tf_system_callers *callers);
void tf_rank_series_free(struct tf_rank_series *series);

/* False if the interval had no room for the function, and so its calls there are not known. */
bool tf_is_listed(const struct tf_rank_series *series, const struct tf_function_series *row,
                  size_t interval);

/* The nearest caller of a function's heaviest path that was not throttled, or TF_NONE. */
uint32_t tf_main_caller(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                        uint32_t function);

#endif
