/* Finds the function of a rank that comes to take more time in steps of the same kind.
 *
 * Steps are counted by a *clock*: an MPI call or OpenMP construct that the rank repeats, or without
 * those a function. Two stretches have like steps if the work of the first goes on in the second,
 * the counts keep their proportions, and no burst of other code lies between them. */
#ifndef TF_FINDINGS_LIKE_STEPS_H
#define TF_FINDINGS_LIKE_STEPS_H

#include "analysis/findings/rank_series.h"

/* A figure before the slowdown, and at its worst. */
struct tf_levels {
    double low, high;
};

struct tf_slowdown {
    uint32_t rank, function, clock;
    uint32_t callee; /* a throttled one whose calls got longer, and which `per_call` is of */
    uint32_t caller; /* of several, the only one for which it takes more time; or TF_NONE */
    double from, to;
    bool is_steady, to_the_end;
    bool calls_throttled;      /* and has the time of those */
    bool whole_rank;           /* the other functions got slower too */
    double factor;             /* infinite for a function that is new */
    double loss;               /* in wall time */
    double ticks;              /* the calls of the clock that were compared; 0 if it has none */
    struct tf_levels per_tick; /* the function's time */
    struct tf_levels calls;    /* its calls for each tick; 0 if they were not counted */
    struct tf_levels per_call;
};

/* The costliest among the rank's functions of one activity. False if there is none. */
bool tf_find_slowdown(const struct tf_rank_series *series, enum tf_activity activity,
                      struct tf_slowdown *slowdown);

#endif
