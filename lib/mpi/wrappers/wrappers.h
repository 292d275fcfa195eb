/* All that the code in functions.ini may use. */
#ifndef TF_MPI_WRAPPERS_WRAPPERS_H
#define TF_MPI_WRAPPERS_WRAPPERS_H

#include <stdlib.h>

#include "mpi/job/job.h"
#include "mpi/wrappers/collectives.h"
#include "mpi/wrappers/waits.h"
#include "record/selective/detail.h"
#include "runtime/crash/dump.h"

#define BYTES(count, type) tf_mpi_bytes(count, type)

/* Counts are ints or MPI_Counts. `term` may use `i`. */
#define SUM(count, term)                                                                           \
    ({                                                                                             \
        MPI_Count sum_ = 0;                                                                        \
        for (uint32_t i = 0; i < (count); i++)                                                     \
            sum_ += (MPI_Count)(term);                                                             \
        sum_;                                                                                      \
    })

/* For a call that moves data but has no record of its own. */
TF_INLINE void tf_mpi_moved(struct tf_mpi_call *call, uint64_t bytes)
{
    tf_mpi_return(call);
    tf_mpi_describe(call, TF_MPI_NO_RANK, MPI_ANY_TAG, bytes);
}

/* For a call whose communication gets no record, so that the summary says so. */
TF_INLINE void tf_mpi_unrecorded(int result, enum tf_mpi_loss loss)
{
    tf_mpi_lock();
    if (result == MPI_SUCCESS && tf_mpi.section)
        tf_mpi_count_loss(loss);
    tf_mpi_unlock();
}

/* For a poll that completes no request. */
TF_INLINE void tf_mpi_polled(struct tf_mpi_call *call, int result, const int *flag)
{
    call->found_nothing = result == MPI_SUCCESS && !*flag;
    tf_mpi_close_poll(!call->found_nothing);
    tf_mpi_return(call);
}

/* After any probe. One that blocks has no `flag`. */
TF_INLINE void tf_mpi_probe_returned(struct tf_mpi_call *call, int result, const int *flag,
                                     const MPI_Status *status, MPI_Comm comm, unsigned watch,
                                     const MPI_Message *message)
{
    if (!flag || (result == MPI_SUCCESS && *flag)) {
        tf_mpi_close_call();
        struct tf_mpi_envelope in = tf_mpi_received(result, status, comm, watch);
        tf_mpi_probed(call, &in, message);
    } else {
        tf_mpi_cancel_watch(watch);
        tf_mpi_polled(call, result, flag);
    }
}

#endif
