/* A rank's intervals, turned into one row of values for each function that the user could change.
 *
 * Time that samples found in the system, such as a sleep or memcpy, is in its callers' rows. A
 * throttled function's is in its caller's row all through, so that throttling changes no row. */
#ifndef TF_FINDINGS_RANK_SERIES_H
#define TF_FINDINGS_RANK_SERIES_H

#include "analysis/findings/callers.h"
#include "analysis/findings/changepoint.h"
#include "analysis/findings/findings.h"

/* The time from a rank's MPI_Init to its MPI_Finalize, or all of it. Only its ends are set. */
struct tf_profile_span tf_running_time(const struct tf_profile *profile,
                                       const struct tf_profile_rank *rank);
/* What a slowdown, spikes or stalls of that rank must cost to be a finding. */
double tf_least_loss(const struct tf_profile *profile, const struct tf_profile_rank *rank);

/* Calls that wait in a loop count time, and not progress. */
bool tf_polls(const struct tf_profile_function *function);
/* Communication or an OpenMP construct: what a program does in each of its steps. */
bool tf_is_parallel_call(const struct tf_profile_function *function);

/* One function on one rank, by interval. */
struct tf_function_series {
    uint32_t function;
    double *time, *calls;
};

struct tf_rank_series {
    const struct tf_profile *profile;
    const struct tf_profile_rank *rank;
    const struct tf_caller_times *callers;
    double *lengths;
    double *kept;   /* the share of useful time that the machine did not take: the rows have that */
    double *queued; /* the rest of its wait for a CPU, which was put down to MPI and OpenMP */
    double *paths;  /* how many call paths ran, or else how many functions */
    double *unsampled; /* useful time that no sample speaks for, where functions are sampled */
    struct tf_series_segment running; /* between MPI_Init and MPI_Finalize, once samples come */
    TF_ARRAY(struct tf_function_series) functions;
    TF_ARRAY(struct tf_function_series) throttled; /* in the moments when they were patched */
};

struct tf_rank_series tf_rank_series_of(const struct tf_profile *profile,
                                        const struct tf_profile_rank *rank,
                                        const struct tf_caller_times *callers);
void tf_rank_series_free(struct tf_rank_series *series);

/* False if the interval had no room for the function, and so its calls there are not known. */
bool tf_is_listed(const struct tf_rank_series *series, const struct tf_function_series *row,
                  size_t interval);

/* The nearest caller of a function's heaviest path that was not throttled, or TF_NONE. */
uint32_t tf_main_caller(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                        uint32_t function);

#endif
