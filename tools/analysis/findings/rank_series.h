/* A rank's intervals, turned into one row of values for each function. */
#ifndef TF_FINDINGS_RANK_SERIES_H
#define TF_FINDINGS_RANK_SERIES_H

#include "analysis/findings/changepoint.h"
#include "read/profile/profile.h"

/* Fewer give no rate that means anything. */
#define TF_LEAST_CALLS 5

/* One function on one rank, by interval. */
struct tf_function_series {
    uint32_t function;
    double *time, *calls;
};

struct tf_rank_series {
    const struct tf_profile *profile;
    const struct tf_profile_rank *rank;
    double *lengths, *run_queue_wait;
    struct tf_series_segment running; /* after MPI_Init and before MPI_Finalize */
    TF_ARRAY(struct tf_function_series) functions;
};

struct tf_rank_series tf_rank_series_of(const struct tf_profile *profile,
                                        const struct tf_profile_rank *rank);
void tf_rank_series_free(struct tf_rank_series *series);

#endif
