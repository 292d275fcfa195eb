/* The time in which threads waited for locks. */
#ifndef TF_ANALYSIS_LOCKS_H
#define TF_ANALYSIS_LOCKS_H

#include "read/profile/profile.h"

/* Of a thread, in the part that the profile holds. Each is at most the time that is rated. */
struct tf_lock_time {
    double openmp; /* a part of its OpenMP wait: for locks, critical, ordered and atomic */
    double useful; /* a part of its useful time: for the locks of pthreads and libc. An estimate. */
};

struct tf_lock_time tf_lock_time_of(const struct tf_profile *profile,
                                    const struct tf_profile_thread *thread);

#endif
