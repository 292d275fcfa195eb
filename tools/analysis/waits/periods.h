/* The periods of a run in which the timeline has every message and collective, so that one wait
 * leads to the next: all of it, or else its windows. */
#ifndef TF_WAITS_PERIODS_H
#define TF_WAITS_PERIODS_H

#include "read/profile/profile.h"

struct tf_period {
    uint64_t from, to;
    double weight; /* for how many times its length it stands; a slow step only for itself */
};

struct tf_periods {
    TF_ARRAY(struct tf_period) list; /* in order, apart, and within the profile's part */
    bool are_windows;
    bool is_whole; /* one period is all that the profile holds */
};

struct tf_periods tf_complete_periods(const struct tf_profile *profile);

/* Or null. */
const struct tf_period *tf_period_at(const struct tf_periods *periods, uint64_t time);

#endif
