/* The calls that post messages. */
#ifndef TF_MPI_WRAPPERS_MESSAGES_H
#define TF_MPI_WRAPPERS_MESSAGES_H

#include "mpi/tables/contention.h"
#include "mpi/tables/datatypes.h"
#include "mpi/tables/receives.h"
#include "mpi/tables/suspects.h"
#include "mpi/wrappers/fused.h"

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

void tf_mpi_blocking_slowly(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                            const struct tf_mpi_envelope *in);

/* The `in` of a plain send, and the `out` of a plain receive. */
#define TF_MPI_NOTHING(comm) ((struct tf_mpi_envelope){comm, MPI_PROC_NULL, 0, 0, 0, 0})

/* The usual case is inlined into the wrappers: one thread, a known communicator, and no receive
 * that is unsettled. */
TF_INLINE void tf_mpi_send_and_receive(struct tf_mpi_call *call, struct tf_mpi_envelope out,
                                       struct tf_mpi_envelope in)
{
    tf_mpi_return(call);
    bool sends = out.peer != MPI_PROC_NULL, receives = in.peer != MPI_PROC_NULL;
    struct tf_mpi_comm *comm =
        TF_UNLIKELY(tf_mpi.threaded || (receives && tf_mpi_receives.unsettled))
            ? NULL
            : tf_mpi_find_comm(out.comm);
    if (TF_UNLIKELY(!comm)) {
        struct tf_mpi_envelope copies[] = {out, in};
        tf_mpi_blocking_slowly(call, &copies[0], &copies[1]);
        return;
    }
    uint64_t thinned = tf_mpi_thinned_bits(call->state), sent = 0;
    struct tf_mpi_route *to = NULL;
    if (sends) {
        to = tf_mpi_route(comm, TF_KIND_SEND, out.peer, out.tag);
        tf_mpi_count_sent_by(to, out.bytes);
        sent = tf_mpi_number_fused(to, out.bytes, thinned);
    }
    if (receives) {
        struct tf_mpi_route *from = tf_mpi_route(comm, TF_KIND_RECEIVE, in.peer, in.tag);
        tf_mpi_describe(call, from->world_rank, in.tag, in.bytes);
        uint64_t received = tf_mpi_number_fused(from, in.bytes, thinned);
        if (received | sent)
            tf_mpi_write_fused(call,
                               &(struct tf_mpi_fused){comm, from, to, received, sent, in.flags});
    } else if (sends) {
        tf_mpi_describe(call, to->world_rank, out.tag, out.bytes);
        if (sent)
            tf_mpi_write_fused(call,
                               &(struct tf_mpi_fused){comm, to, NULL, sent, 0, TF_FUSED_SENDS});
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
