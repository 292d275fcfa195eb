/* The calls that post messages. */
#ifndef TF_MPI_WRAPPERS_MESSAGES_H
#define TF_MPI_WRAPPERS_MESSAGES_H

#include "mpi/tables/contention.h"
#include "mpi/tables/datatypes.h"
#include "mpi/tables/receives.h"
#include "mpi/tables/suspects.h"

/* A message as a call's arguments or status give it. The peer is MPI_PROC_NULL if there is none. */
struct tf_mpi_envelope {
    MPI_Comm comm;
    int peer, tag;
    uint64_t bytes;
    unsigned watch; /* see contention.h */
    unsigned flags; /* 0 or TF_ENDPOINT_INEXACT */
};

/* A call that failed is taken to have posted nothing. If it has, the flush finds out. */
TF_INLINE struct tf_mpi_envelope tf_mpi_posting(int result, MPI_Count count, MPI_Datatype type,
                                                int peer, int tag, MPI_Comm comm, unsigned watch)
{
    if (TF_UNLIKELY(result != MPI_SUCCESS))
        tf_mpi_note_failure(result);
    bool posted = result == MPI_SUCCESS && peer != MPI_PROC_NULL;
    return (struct tf_mpi_envelope){
        comm, posted ? peer : MPI_PROC_NULL, tag, posted ? tf_mpi_bytes(count, type) : 0, watch, 0};
}

TF_INLINE struct tf_mpi_envelope tf_mpi_received(int result, const MPI_Status *status,
                                                 MPI_Comm comm, unsigned watch)
{
    if (TF_UNLIKELY(result != MPI_SUCCESS) && tf_mpi_note_failure(result) != TF_MPI_TRUNCATED)
        return (struct tf_mpi_envelope){comm, MPI_PROC_NULL, 0, 0, watch, 0};
    return (struct tf_mpi_envelope){comm,
                                    status->MPI_SOURCE,
                                    status->MPI_TAG,
                                    tf_mpi_status_bytes(status),
                                    watch,
                                    result == MPI_SUCCESS ? 0U : TF_ENDPOINT_INEXACT};
}

/* The program may not care for the status, but we do. */
#define TF_MPI_NEED_STATUS(status)                                                                 \
    MPI_Status own_status;                                                                         \
    if ((status) == MPI_STATUS_IGNORE)                                                             \
    (status) = &own_status

void tf_mpi_write_blocking(const struct tf_mpi_call *call, struct tf_mpi_comm *comm,
                           enum tf_mpi_kind kind, const struct tf_mpi_envelope *envelope,
                           struct tf_mpi_number number, unsigned band);

/* Numbers a message that is posted and complete in one call, and writes it if its band is kept. */
TF_INLINE void tf_mpi_number_blocking(const struct tf_mpi_call *call, struct tf_mpi_comm *comm,
                                      enum tf_mpi_kind kind, struct tf_mpi_envelope envelope,
                                      uint32_t world_rank)
{
    uint32_t tag = (uint32_t)envelope.tag;
    struct tf_mpi_number number = tf_mpi_number(comm, kind, world_rank, tag);
    if (TF_UNLIKELY(!call->state))
        return;
    unsigned band = tf_stream_band(call->state, tf_mpi_sequence(comm, tag, number.count));
    if (TF_UNLIKELY(tf_stream_keeps(call->state, TF_STREAM_MESSAGE, band))) {
        struct tf_mpi_envelope copy = envelope;
        tf_mpi_write_blocking(call, comm, kind, &copy, number, band);
    }
}

void tf_mpi_blocking_slowly(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                            const struct tf_mpi_envelope *in);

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

/* The usual case is inlined into the wrappers: one thread, a known communicator, no receive in the
 * queue, and a message that is counted but not kept. */
TF_INLINE void tf_mpi_send_and_receive(struct tf_mpi_call *call, struct tf_mpi_envelope out,
                                       struct tf_mpi_envelope in)
{
    tf_mpi_return(call);
    struct tf_mpi_comm *comm = TF_UNLIKELY(tf_mpi.threaded || tf_mpi_receives.unsettled)
                                   ? NULL
                                   : tf_mpi_find_comm(out.comm);
    if (TF_LIKELY(comm)) {
        tf_mpi_blocking_fast(call, comm, TF_KIND_SEND, out);
        tf_mpi_blocking_fast(call, comm, TF_KIND_RECEIVE, in);
    } else {
        struct tf_mpi_envelope copies[] = {out, in};
        tf_mpi_blocking_slowly(call, &copies[0], &copies[1]);
    }
}

void tf_mpi_send_posted(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                        const MPI_Request *handle);

/* MPI_Irecv has no `out`. For MPI_Isendrecv, `in` has the bytes that there is room for. */
void tf_mpi_receive_posted(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                           const struct tf_mpi_envelope *in, const MPI_Request *handle);

/* MPI_Send_init and its kin. `flags` is 0 or TF_MPI_PARTITIONED. */
void tf_mpi_prepared(struct tf_mpi_call *call, enum tf_mpi_kind kind, unsigned flags,
                     const struct tf_mpi_envelope *envelope, const MPI_Request *handle);

/* tf_mpi_watch and tf_mpi_cancel_watch for persistent requests. False if none has a message. */
bool tf_mpi_watch_starts(int count, const MPI_Request *handles);
void tf_mpi_cancel_start_watches(int count, const MPI_Request *handles);

/* MPI_Start and MPI_Startall, with the handles as they were `before`. */
void tf_mpi_started(struct tf_mpi_call *call, int result, int count, const MPI_Request *before,
                    const MPI_Request *handles);

/* A probe. A matching one has a `message`, and is where the receive is posted. */
void tf_mpi_probed(struct tf_mpi_call *call, const struct tf_mpi_envelope *in,
                   const MPI_Message *message);

#endif
