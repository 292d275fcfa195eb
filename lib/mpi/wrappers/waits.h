/* The calls that complete, cancel or free requests. */
#ifndef TF_MPI_WRAPPERS_WAITS_H
#define TF_MPI_WRAPPERS_WAITS_H

#include "mpi/wrappers/messages.h"

#define TF_MPI_FEW_REQUESTS 64

/* MPI overwrites the handles that it completes, so they are copied first. */
struct tf_mpi_wait {
    int count;      /* 0 if there is nothing to follow */
    unsigned flags; /* TF_ENDPOINT_INEXACT where the call would not tell of a truncation */
    uint64_t serial;
    const MPI_Request *handles;
    MPI_Request *before;
    MPI_Status *statuses;
    void *memory; /* for more than a few */
    MPI_Request few_before[TF_MPI_FEW_REQUESTS];
    MPI_Status few_statuses[TF_MPI_FEW_REQUESTS];
};

/* Returns the statuses to give to MPI. There is one for `each` request, or one in all. */
MPI_Status *tf_mpi_wait_begin(struct tf_mpi_wait *wait, int count, const MPI_Request *handles,
                              MPI_Status *statuses, bool each);

/* After a wait or a test. The first `count` statuses belong to the requests at `indexes`, or
 * without those to all. */
void tf_mpi_waited(struct tf_mpi_call *call, struct tf_mpi_wait *wait, int result, int count,
                   const int *indexes);

/* Before MPI_Cancel: another thread may be waiting for the request. */
void tf_mpi_cancelling(const MPI_Request *handle);

/* Around MPI_Request_free. */
void tf_mpi_free_begin(struct tf_mpi_wait *wait, const MPI_Request *handle);
void tf_mpi_freed(struct tf_mpi_call *call, struct tf_mpi_wait *wait, int result);

/* Around MPI_Mrecv, and MPI_Imrecv, which has a `handle`. */
struct tf_mpi_request *tf_mpi_find_probed(const MPI_Message *message);
void tf_mpi_probed_received(struct tf_mpi_call *call, int result, struct tf_mpi_request *request,
                            const MPI_Request *handle);

#endif
