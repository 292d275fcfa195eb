/* The layer's own communication. A rank that waits sleeps, so that ranks which share its CPU, or
 * the rank that writes the definitions, can get on. */
#ifndef TF_RECORD_MPI_TRANSPORT_H
#define TF_RECORD_MPI_TRANSPORT_H

#include "flush/transport.h"
#include "record/mpi/library.h"

/* Spins for `spin_ns` before it begins to sleep. False if it is not done within `patience_ns`. */
#define TF_MPI_FOR_EVER UINT64_MAX
bool tf_mpi_await(MPI_Request *request, uint64_t spin_ns, uint64_t patience_ns);

/* Runs a non-blocking function of MPI to its end: TF_MPI_GENTLY(Ibarrier, comm). */
#define TF_MPI_SPIN_NS 50000U
#define TF_MPI_GENTLY(name, ...)                                                                   \
    do {                                                                                           \
        MPI_Request request_;                                                                      \
        PMPI(name)(__VA_ARGS__, &request_);                                                        \
        tf_mpi_await(&request_, TF_MPI_SPIN_NS, TF_MPI_FOR_EVER);                                  \
    } while (0)

struct tf_mpi_transport {
    struct tf_transport base;
    MPI_Comm comm;
};

struct tf_mpi_transport tf_mpi_transport(MPI_Comm comm);

#endif
