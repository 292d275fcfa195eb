/* How many of the job's busy threads are bound to which CPUs of a host. */
#ifndef TF_FINDINGS_CROWDING_H
#define TF_FINDINGS_CROWDING_H

#include "read/profile/profile.h"

/* Of the CPUs that one binding has. */
struct tf_crowding {
    uint32_t cpus;
    uint32_t threads;      /* that can run nowhere else */
    uint32_t ranks, other; /* that those belong to, and one that is not the binding's own */
    double ran, waited;    /* those threads */
    /* Of all the job's ranks on the host: */
    uint32_t host_ranks, host_threads;
    uint32_t host_cpus; /* that any busy thread may use */
    double host_ran;
};

struct tf_crowding tf_crowding_of(const struct tf_profile *profile,
                                  const struct tf_profile_rank *rank,
                                  const struct tf_profile_binding *binding);

uint32_t tf_cpus_in(const struct tf_profile_binding *binding);

#endif
