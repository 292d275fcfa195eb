/* Puts into words what a rank died of. */
#ifndef TF_FINDINGS_DEATH_H
#define TF_FINDINGS_DEATH_H

#include "common/text.h"
#include "read/profile/ending.h"

/* "SIGSEGV", or "signal 40" */
struct tf_phrase tf_signal_phrase(uint32_t number);

/* "died of SIGSEGV", "called MPI_Abort with code 3", "got SIGTERM from mpirun". It fits one rank
 * or several. */
struct tf_phrase tf_death_phrase(const struct tf_profile_ending *ending, bool uses_mpi);

struct tf_death_reason {
    struct tf_phrase meaning; /* a sentence on what had happened, or "" */
    const char *advice;
};

struct tf_death_reason tf_explain_death(const struct tf_profile_ending *ending, bool uses_mpi);

#endif
