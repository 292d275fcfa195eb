/* Whether a job crashed or was ended from outside, and which rank was the first to go. */
#ifndef TF_FINDINGS_JOB_END_H
#define TF_FINDINGS_JOB_END_H

#include "read/profile/profile.h"

struct tf_job_end {
    enum tf_job_end_kind {
        TF_JOB_FINISHED, /* or the trace does not say */
        TF_JOB_SNAPSHOT,
        TF_JOB_CRASHED, /* some ranks failed or were killed, and the rest were ended for that */
        TF_JOB_STOPPED, /* all were ended from outside, as by a time limit. It may have been stuck
                         */
    } kind;
    uint32_t first; /* the rank that crashed first, which may be a missing one; or TF_NONE */
};

/* It is the same for any part of the run. */
struct tf_job_end tf_job_end(const struct tf_profile *profile);

/* Whether the rank died of something that it did itself, and not at another process's request. */
bool tf_has_failed(const struct tf_profile_ending *ending);

/* Whether it died of a signal from outside, or ended itself after such a request. */
bool tf_was_asked_to_end(const struct tf_profile_ending *ending);

/* Whether it exited or aborted inside MPI, without having called MPI_Abort. */
bool tf_was_ended_by_mpi(const struct tf_profile_ending *ending);

#endif
