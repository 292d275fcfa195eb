#include "analysis/locks.h"

#include <math.h>

#include "analysis/constructs.h"

struct tf_lock_time tf_lock_time_of(const struct tf_profile *profile,
                                    const struct tf_profile_thread *thread)
{
    double openmp = 0;
    TF_EACH (path, thread->paths)
        if (tf_construct_of(&profile->functions.at[path->function]) == TF_IS_LOCK_WAIT)
            openmp += (double)path->exclusive;
    return (struct tf_lock_time){fmin(openmp, thread->rated[TF_ACTIVITY_OPENMP_WAIT]),
                                 fmin(thread->lock_wait, thread->rated[TF_ACTIVITY_USEFUL])};
}
