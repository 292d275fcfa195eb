/* The time that was not the program's: what the machine took, and what went to files. */
#ifndef TF_ANALYSIS_MACHINE_H
#define TF_ANALYSIS_MACHINE_H

#include "read/profile/profile.h"

/* In which a rank's main thread could have run but had no CPU, as another thread or the hypervisor
 * had it. The sum is measured, and the split is an estimate. All 0 if the trace does not tell. */
struct tf_taken_time {
    double useful;  /* a part of its useful time, which that made longer */
    double waiting; /* a part of its time in MPI and OpenMP, which mostly costs nothing */
};

struct tf_taken_time tf_taken_in(const struct tf_profile_rank *rank,
                                 const struct tf_profile_interval *interval);
/* Both leave out the time that is not rated. Intervals that lie partly outside count in part. */
struct tf_taken_time tf_taken_between(const struct tf_profile_rank *rank, double from, double to);
struct tf_taken_time tf_taken_from(const struct tf_profile_rank *rank);

/* Of the time in which the host's CPUs had work, that which the hypervisor took. */
double tf_stolen_share(const struct tf_profile_machine *machine);

/* A thread's time in files, in the part that the profile holds. */
struct tf_file_time {
    double useful; /* a part of its useful time: in POSIX and stdio calls. An estimate. */
    double mpi;    /* a part of its time in MPI: in MPI_File_* */
};

struct tf_file_time tf_file_time_of(const struct tf_profile *profile,
                                    const struct tf_profile_rank *rank,
                                    const struct tf_profile_thread *thread);

/* That of one of a rank's sites of files, likewise. */
double tf_site_time(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                    const struct tf_profile_site *site);

bool tf_is_mpi_file_call(const struct tf_profile_function *function);

#endif
