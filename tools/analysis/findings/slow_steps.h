/* Judges the long calls of one function in the whole job: do they interrupt a run of like steps,
 * and what do they cost? Long calls that overlap in time, on any threads, are one *occasion*. */
#ifndef TF_FINDINGS_SLOW_STEPS_H
#define TF_FINDINGS_SLOW_STEPS_H

#include "analysis/findings/long_calls.h"

struct tf_slow_steps {
    const struct tf_long_calls *worst; /* the first of `threads`, which are by falling time */
    size_t threads;
    bool is_stall; /* they are few among very many short calls */
    bool together; /* most ranks have them at the same time */
    bool is_seen;  /* the timeline has nearly all of them */
    double occasions;
    struct tf_profile_span running; /* the time of the worst rank in which they could be */
    double from, to;
    double usual_step; /* the work in one, or between two recorded calls if that is more */
    double cost;
    unsigned depth; /* of the function's heaviest path */
};

/* False if they are no finding. */
bool tf_judge_long_calls(const struct tf_profile *profile, const struct tf_long_calls *worst,
                         size_t threads, struct tf_slow_steps *steps);

#endif
