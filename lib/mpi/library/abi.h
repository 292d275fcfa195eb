/* mpi.h, and all that differs between Open MPI and MPICH. */
#ifndef TF_MPI_LIBRARY_ABI_H
#define TF_MPI_LIBRARY_ABI_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#include "arch/compiler.h"

#ifdef OPEN_MPI

#define TF_MPI_NAME "Open MPI"
#define TF_MPI_KEY "openmpi"
#define TF_MPI_SONAMES {"libmpi.so.40"}

/* Whether MPI_Request_get_status calls the error handler for a request that has failed. */
#define TF_MPI_GET_STATUS_RAISES false

/* Whether setting the error handler that a communicator reports leaves it as it was. Under MPICH,
 * one that never had any set follows MPI_COMM_WORLD's, and so do its copies. */
#define TF_MPI_HANDLER_RESTORES true

/* Open MPI's constants are the addresses of objects in its library. library.c looks them up. */
#define TF_MPI_OBJECTS(X)                                                                          \
    X(ompi_mpi_comm_world)                                                                         \
    X(ompi_mpi_comm_self)                                                                          \
    X(ompi_mpi_comm_null)                                                                          \
    X(ompi_mpi_errors_return)                                                                      \
    X(ompi_mpi_byte)                                                                               \
    X(ompi_mpi_int64_t)                                                                            \
    X(ompi_mpi_op_min)                                                                             \
    X(ompi_request_null)

#define TF_MPI_FIELD(name) void *(name);
extern TF_HIDDEN struct tf_mpi_objects {
    TF_MPI_OBJECTS(TF_MPI_FIELD)
} tf_mpi_objects;
#undef TF_MPI_FIELD

#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, name) ((type)tf_mpi_objects.name)

static inline uint64_t tf_mpi_status_bytes(const MPI_Status *status)
{
    return status->_ucount;
}

static inline bool tf_mpi_status_cancelled(const MPI_Status *status)
{
    return status->_cancelled;
}

#else

#define TF_MPI_NAME "MPICH"
#define TF_MPI_KEY "mpich"
#define TF_MPI_SONAMES {"libmpich.so.12", "libmpi.so.12"}
#define TF_MPI_GET_STATUS_RAISES true
#define TF_MPI_HANDLER_RESTORES false
#define TF_MPI_OBJECTS(X)

static inline uint64_t tf_mpi_status_bytes(const MPI_Status *status)
{
    uint64_t high = (uint32_t)status->count_hi_and_cancelled >> 1;
    return high << 32 | (uint32_t)status->count_lo;
}

static inline bool tf_mpi_status_cancelled(const MPI_Status *status)
{
    return status->count_hi_and_cancelled & 1;
}

#endif

#endif
