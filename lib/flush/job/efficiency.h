/* The efficiencies of POP's multiplicative hybrid model, with OpenMP's split into factors as TALP
 * does. Pure arithmetic: the flush uses it for the summary, and the tool for call paths and
 * intervals too.
 *
 * A rank's CPUs are its main thread and its workers, the other threads that run OpenMP constructs
 * or call MPI. A worker is idle while it is in no region. A rank that takes less time than the
 * longest counts as waiting in MPI for the difference. */
#ifndef TF_FLUSH_JOB_EFFICIENCY_H
#define TF_FLUSH_JOB_EFFICIENCY_H

#include <stdbool.h>

#include "image/vocabulary.h"

/* A thread with less rated time is no worker: what it did lies before MPI_Init. */
#define TF_LEAST_WORKER_NS 100

/* How one rank spent a stretch of time, by enum tf_activity. All of the main thread's time is in
 * `main`; what it spends in no region is useful. */
struct tf_rank_time {
    double main[TF_ACTIVITY_N];
    double workers[TF_ACTIVITY_N];
    double worker_count;
};

/* Sums and maxima over any set of ranks. Zeros stand for none. */
struct tf_cpu_time {
    double ranks, cpus;
    /* The time outside MPI, summed over the CPUs. A worker that idles during MPI is not outside it.
     */
    double useful, idle, imbalance, scheduling;
    double elapsed, rank_outside_mpi; /* maxima; the second per CPU */
};

/* Each from 0 to 1, and 1 where nothing was measured.
 *
 *   parallel         = mpi_parallel x openmp_parallel
 *   mpi_parallel     = mpi_communication x mpi_load_balance
 *   mpi_load_balance = mpi_in_node x mpi_between_nodes
 *   openmp_parallel  = openmp_serialisation x openmp_load_balance x openmp_scheduling */
struct tf_efficiency {
    double parallel;
    double mpi_parallel, mpi_communication, mpi_load_balance;
    double mpi_in_node, mpi_between_nodes;
    double openmp_parallel, openmp_serialisation, openmp_load_balance, openmp_scheduling;
};

/* MPI_Init and MPI_Finalize lie outside the time that is rated, as does all before and after. */
bool tf_is_mpi_setup(const char *region_name);

struct tf_cpu_time tf_cpu_time_of(const struct tf_rank_time *rank);
void tf_cpu_time_merge(struct tf_cpu_time *into, const struct tf_cpu_time *other);
/* Per CPU. Its maximum over the nodes is what tf_efficiency_of needs. */
double tf_outside_mpi(const struct tf_cpu_time *time);

/* With 0 for `node_outside_mpi`, all ranks count as one node. */
struct tf_efficiency tf_efficiency_of(const struct tf_cpu_time *time, double node_outside_mpi);

#endif
