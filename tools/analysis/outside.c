#include "analysis/outside.h"

struct tf_outside tf_time_outside(const struct tf_profile *profile, unsigned which)
{
    bool idle = which == TF_OUTSIDE_IDLE;
    struct tf_outside outside = {.name = idle ? "<idle>" : TF_OUTSIDE_NAME};
    TF_EACH (rank, profile->ranks) {
        TF_EACH (thread, rank->threads) {
            if (!thread->counts || (thread->is_worker || tf_is_helper(thread)) != idle)
                continue;
            outside.time += thread->outside;
            outside.estimated |= thread->outside_estimated;
        }
    }
    return outside;
}

uint64_t tf_whole_time(const struct tf_profile *profile)
{
    uint64_t time = 0;
    for (unsigned which = 0; which < TF_OUTSIDE_N; which++)
        time += tf_time_outside(profile, which).time;
    TF_EACH (function, profile->functions)
        time += function->exclusive;
    return time;
}
