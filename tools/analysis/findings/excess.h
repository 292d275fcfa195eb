/* From time by call path to the functions to change. The time is mostly a difference, such as what
 * one rank spends beyond the mean, and may rest on samples. */
#ifndef TF_FINDINGS_EXCESS_H
#define TF_FINDINGS_EXCESS_H

#include "read/profile/profile.h"

/* By function. Sampled code of the system and OpenMP constructs count as their callers. */
struct tf_excess {
    const struct tf_profile *profile;
    double *own, *variance;
    double *within; /* with all that it calls */
};

struct tf_excess tf_excess_new(const struct tf_profile *profile);
void tf_excess_free(struct tf_excess *excess);

/* Has a time for each of the tree's paths, and its variance unless that is null. Those of MPI calls
 * go to their callers. */
void tf_excess_add(struct tf_excess *excess, const struct tf_profile_thread *tree,
                   const double *times, const double *variances);
/* `weight` times what the rank's main thread does outside MPI. */
void tf_excess_add_work(struct tf_excess *excess, const struct tf_profile_rank *rank,
                        double weight);

struct tf_blamed {
    uint32_t function; /* TF_NONE if none stands out */
    double time;
    bool with_callees;
};

#define TF_MOST_SUSPECTS 3U

/* Those that answer for `total`, the heaviest first: each function that has much of it, or else the
 * innermost whose callees have most. Gives their number, which is at least 1. */
unsigned tf_find_suspects(const struct tf_excess *excess, double total,
                          struct tf_blamed suspects[TF_MOST_SUSPECTS]);

static inline double tf_excess_of(const struct tf_excess *excess, struct tf_blamed suspect)
{
    return suspect.function == TF_NONE
               ? 0
               : (suspect.with_callees ? excess->within : excess->own)[suspect.function];
}

#endif
