/* Collective operations. They are numbered in the order in which they start on a communicator. */
#ifndef TF_MPI_WRAPPERS_COLLECTIVES_H
#define TF_MPI_WRAPPERS_COLLECTIVES_H

#include "mpi/tables/requests.h"

/* MPI ignores some arguments on some ranks, and those may be anything. The `bytes` of functions.ini
 * go by `is_root` and `is_leaf`: on an intracommunicator the root is both, on an intercommunicator
 * the others of its group are neither. Without a root, every rank is both. */
struct tf_mpi_collective {
    struct tf_mpi_comm *comm; /* null if the call was refused or the communicator is not followed */
    enum tf_mpi_operation operation;
    int root; /* enum tf_mpi_root */
    int rank;
    uint32_t members; /* of its own group */
    uint32_t peers;   /* of the group that it exchanges data with */
    bool is_root, is_leaf;
    bool failed;   /* it counts, as it does on the members where it worked, but has no record */
    bool in_place; /* this rank gave MPI_IN_PLACE */
    uint64_t own;  /* see TF_ENDPOINT_OWN_BYTES */
    uint64_t sent, received; /* the data in its send and receive buffers */
};

/* False if there are no bytes to fill in. */
bool tf_mpi_collective(struct tf_mpi_collective *collective, int result,
                       enum tf_mpi_operation operation, MPI_Comm comm, int root);

/* After the non-blocking form, or with a null `handle` the blocking one; and the persistent one. */
void tf_mpi_collective_posted(struct tf_mpi_call *call, const struct tf_mpi_collective *collective,
                              const MPI_Request *handle);
void tf_mpi_collective_prepared(struct tf_mpi_call *call,
                                const struct tf_mpi_collective *collective,
                                const MPI_Request *handle);

/* With the lock. */
void tf_mpi_post_collective(const struct tf_mpi_call *call, struct tf_mpi_request *draft,
                            MPI_Request handle);

#endif
