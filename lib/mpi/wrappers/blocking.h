/* Blocking sends and receives. The usual case is inlined into their wrappers: one thread, a known
 * communicator, no receive in the queue, and a message that is counted but not kept. */
#ifndef TF_MPI_WRAPPERS_BLOCKING_H
#define TF_MPI_WRAPPERS_BLOCKING_H

#include "mpi/wrappers/messages.h"

TF_INLINE void tf_mpi_blocking_fast(struct tf_mpi_call *call, struct tf_mpi_comm *comm,
                                    enum tf_mpi_kind kind, struct tf_mpi_envelope envelope)
{
    if (envelope.peer == MPI_PROC_NULL)
        return;
    uint32_t world_rank = comm == tf_mpi_world
                              ? (uint32_t)envelope.peer
                              : tf_mpi_member(comm->peers, (uint32_t)envelope.peer);
    tf_mpi_describe(call, world_rank, envelope.tag, envelope.bytes);
    if (kind == TF_KIND_SEND)
        tf_mpi_count_sent(world_rank, 1, envelope.bytes);
    tf_mpi_number_blocking(call, comm, kind, envelope, world_rank);
}

/* The `in` of a plain send, and the `out` of a plain receive. */
#define TF_MPI_NOTHING(comm) ((struct tf_mpi_envelope){comm, MPI_PROC_NULL, 0, 0, 0, 0})

TF_INLINE void tf_mpi_send_and_receive(struct tf_mpi_call *call, struct tf_mpi_envelope out,
                                       struct tf_mpi_envelope in)
{
    tf_mpi_return(call);
    struct tf_mpi_comm *comm =
        TF_UNLIKELY(tf_mpi.threaded || tf_mpi_oldest_queued) ? NULL : tf_mpi_find_comm(out.comm);
    if (TF_LIKELY(comm)) {
        tf_mpi_blocking_fast(call, comm, TF_KIND_SEND, out);
        tf_mpi_blocking_fast(call, comm, TF_KIND_RECEIVE, in);
    } else {
        struct tf_mpi_envelope copies[] = {out, in};
        tf_mpi_blocking_slowly(call, &copies[0], &copies[1]);
    }
}

#endif
