/* The layer's own communication. A rank that waits sleeps, so that ranks which share its CPU, or
 * the rank that writes the definitions, can get on.
 *
 * A fault-tolerant job may lose a rank at any time. Whoever learns of it revokes our communicators,
 * which ends every other rank's wait, and communicates no more. */
#ifndef TF_MPI_JOB_TRANSPORT_H
#define TF_MPI_JOB_TRANSPORT_H

#include "flush/collective/transport.h"
#include "mpi/library/library.h"

/* Whether the library can revoke. If not, an error of ours is fatal: others would wait for ever. */
bool tf_mpi_tolerates_faults(void);

/* Notes a communicator that the layer made for itself, to revoke or free it later. There are at
 * most four; MPI_COMM_NULL stands for one that could not be made. */
void tf_mpi_adopt_comm(MPI_Comm comm);
void tf_mpi_free_own_comms(void);

/* Whether any of the layer's own communication has failed. */
bool tf_mpi_is_broken(void);

/* Ends a request, given the result of the call that posted it. Spins for `spin_ns` before it begins
 * to sleep. False if either failed. */
bool tf_mpi_await(int posted, MPI_Request *request, uint64_t spin_ns);

/* The same for the first collectives, in which a rank without the layer may be missing. */
bool tf_mpi_await_all_ranks(int posted, MPI_Request *request);

/* Runs a non-blocking function of MPI to its end: TF_MPI_RUN(Ibarrier, comm). */
#define TF_MPI_SPIN_NS 50000U
#define TF_MPI_RUN_SPINNING(spin_ns, name, ...)                                                    \
    do {                                                                                           \
        MPI_Request request_;                                                                      \
        if (!tf_mpi_is_broken())                                                                   \
            tf_mpi_await(PMPI(name)(__VA_ARGS__, &request_), &request_, spin_ns);                  \
    } while (0)
#define TF_MPI_RUN(...) TF_MPI_RUN_SPINNING(TF_MPI_SPIN_NS, __VA_ARGS__)

/* MPI_Comm_split. The result is adopted; it is null for MPI_UNDEFINED, and after a failure. */
MPI_Comm tf_mpi_split(MPI_Comm comm, int colour);

/* On the communicator that was adopted first. */
struct tf_transport tf_mpi_transport(void);

#endif
