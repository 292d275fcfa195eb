/* The time that the efficiencies rate: from the return of MPI_Init to the call of MPI_Finalize. */
#ifndef TF_PROFILE_RATED_H
#define TF_PROFILE_RATED_H

#include "read/profile/profile.h"

/* Works out a thread's `rated`, and adds MPI_Init and MPI_Finalize to its `before` and `after`. Its
 * paths are the measured ones. */
void tf_rate_thread(const struct tf_profile *profile, struct tf_profile_thread *thread);

/* Works out the `rated` part of each of a rank's intervals, once its threads are rated. */
void tf_rate_intervals(struct tf_profile_rank *rank);

/* The share of a span that lies between two times, from 0 to 1. */
double tf_overlap(const struct tf_profile_span *span, double from, double to);

static inline double tf_sum_of(const double times[TF_ACTIVITY_N])
{
    double sum = 0;
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
        sum += times[activity];
    return sum;
}

#endif
