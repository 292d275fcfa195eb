/* Divides each rank's time in each MPI function, which the profile has exactly, into waiting and
 * transfer. The calls that the timeline has with all their partners say how much is transfer. Of
 * other calls, as much is as the shortest took (Mao et al., "Catching Idlers with Ease", 2014). */
#ifndef TF_WAITS_MPI_TIME_H
#define TF_WAITS_MPI_TIME_H

#include "analysis/waits/wait.h"
#include "read/profile/profile.h"

struct tf_mpi_use {
    uint32_t rank, function;
    double time, calls; /* from the profile */
    /* From the timeline. All but the first are scaled up to the run. */
    double shortest;
    double seen, seen_calls, waited[TF_WAIT_KIND_N];
    double operations, bytes; /* the ends of messages and collectives that it completes */
    bool has_records;
};

struct tf_mpi_times {
    TF_ARRAY(struct tf_mpi_use) uses;
    struct tf_map index;
    bool is_exact; /* no weight was needed */
};

/* It holds until the next is asked for. */
struct tf_mpi_use *tf_mpi_use_of(struct tf_mpi_times *times, uint32_t rank, uint32_t function);
/* Or null. */
const struct tf_mpi_use *tf_mpi_use_at(const struct tf_mpi_times *times, uint32_t rank,
                                       uint32_t function);
void tf_mpi_times_add_profile(struct tf_mpi_times *times, const struct tf_profile *profile);
void tf_mpi_times_free(struct tf_mpi_times *times);

/* How many ends of messages and collectives it has completed in the run: an estimate. */
double tf_operations_of(const struct tf_mpi_use *use);

/* They add up to the use's time. */
struct tf_mpi_split {
    double waiting[TF_WAIT_KIND_N], transfer, files;
    double other; /* in functions that neither send nor receive, or do so one-sidedly */
};

struct tf_mpi_split tf_split_mpi_time(const struct tf_mpi_times *times,
                                      const struct tf_profile *profile,
                                      const struct tf_mpi_use *use);

#endif
