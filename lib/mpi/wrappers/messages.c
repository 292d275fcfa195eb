#include "mpi/wrappers/messages.h"

#include <string.h>

#include "mpi/wrappers/collectives.h"

static uint32_t ask_world_rank(const struct tf_mpi_envelope *envelope)
{
    tf_mpi_unlock();
    uint32_t world_rank = tf_mpi_ask_world_rank(envelope->comm, envelope->peer);
    tf_mpi_lock();
    return world_rank;
}

/* A message whose watch was contended is counted as a loss, and gets no record. */
TF_INLINE unsigned flags_of_watch(bool contended)
{
    if (TF_LIKELY(!contended))
        return 0;
    tf_mpi_count_loss(TF_MPI_LOSS_CONCURRENT);
    return TF_MPI_NO_RECORD;
}

/* Ends the envelope's watch, and makes a request of it. False if there is no message. */
TF_INLINE bool resolve(const struct tf_mpi_envelope *envelope, enum tf_mpi_kind kind,
                       unsigned flags, struct tf_mpi_request *draft)
{
    bool contended = tf_mpi_unwatch(envelope->watch);
    if (envelope->peer == MPI_PROC_NULL || TF_UNLIKELY(!tf_mpi.section))
        return false;
    struct tf_mpi_comm *comm = tf_mpi_find_comm(envelope->comm);
    flags |= envelope->flags | flags_of_watch(contended);
    uint32_t world_rank = envelope->peer == MPI_ANY_SOURCE ? TF_MPI_NO_RANK
                          : TF_LIKELY(comm) ? tf_mpi_member(comm->peers, (uint32_t)envelope->peer)
                                            : ask_world_rank(envelope);
    *draft = (struct tf_mpi_request){.comm = comm,
                                     .bytes = envelope->bytes,
                                     .peer = envelope->peer,
                                     .tag = envelope->tag,
                                     .world_rank = world_rank,
                                     .flags = (uint16_t)flags,
                                     .kind = (uint8_t)kind};
    return true;
}

/* tf_mpi_write_endpoint without a request, for speed. */
void tf_mpi_write_blocking(const struct tf_mpi_call *call, struct tf_mpi_comm *comm,
                           enum tf_mpi_kind kind, const struct tf_mpi_envelope *envelope,
                           struct tf_mpi_number number, unsigned band)
{
    struct tf_thread_state *state = call->state;
    if (!number.count || (comm->unnumbered >> kind & 1) ||
        (comm != tf_mpi_world && !tf_mpi_define_comm(state, comm, TF_STREAM_MESSAGE, band)))
        return;
    uint64_t time = kind == TF_KIND_SEND ? state->stored.top->start : state->stored.now;
    const uint64_t fields[] = {
        [TF_ENDPOINT_FLAGS] = envelope->flags,         [TF_ENDPOINT_COMM] = comm->serial,
        [TF_ENDPOINT_PEER] = (uint32_t)envelope->peer, [TF_ENDPOINT_TAG] = (uint32_t)envelope->tag,
        [TF_ENDPOINT_BYTES] = envelope->bytes,         [TF_ENDPOINT_NUMBER] = number.count,
        [TF_ENDPOINT_CHECKSUM] = number.checksum};

    /* The usual record goes from registers into its bin. */
    struct tf_slot *slot = tf_slot_for(state, TF_STREAM_MESSAGE * TF_BANDS + band);
    uint8_t *to = number.checksum ? NULL : tf_begin_long(slot, time, 0, TF_ENDPOINT_CHECKSUM);
    if (TF_LIKELY(to)) {
#pragma GCC unroll TF_ENDPOINT_CHECKSUM
        for (unsigned i = 0; i < TF_ENDPOINT_CHECKSUM; i++)
            to = tf_put_number(to, fields[i]);
        tf_end_long(slot, to, kind, time);
        tf_frame_retain(state->stored.top, TF_STREAM_MESSAGE, band);
        return;
    }
    struct tf_record record = {
        time, 0, kind, number.checksum ? TF_ENDPOINT_CHECKSUM + 1 : TF_ENDPOINT_CHECKSUM, {0}};
    memcpy(record.fields, fields, sizeof fields);
    tf_stream_write(state, TF_STREAM_MESSAGE, band, &record);
}

static void queue_receive(const struct tf_mpi_call *call, struct tf_mpi_request draft)
{
    struct tf_mpi_request *request = tf_mpi_post_receive(call, &draft);
    if (request)
        tf_mpi_complete_receive(call, request);
    tf_mpi_drain_receives(call, true);
}

TF_INLINE void blocking(struct tf_mpi_call *call, enum tf_mpi_kind kind,
                        const struct tf_mpi_envelope *envelope)
{
    static const struct tf_mpi_call unrecorded;
    struct tf_mpi_request draft;
    if (!resolve(envelope, kind, 0, &draft))
        return;
    tf_mpi_describe(call, draft.world_rank, draft.tag, draft.bytes);
    if (kind == TF_KIND_SEND)
        tf_mpi_count_sent(draft.world_rank, 1, draft.bytes);
    if (TF_UNLIKELY(!draft.comm))
        return;
    if (kind == TF_KIND_RECEIVE && TF_UNLIKELY(tf_mpi_receives.unsettled) &&
        tf_mpi_must_queue(draft.comm, draft.peer, draft.tag))
        queue_receive(call, draft);
    else
        tf_mpi_number_blocking(draft.flags & TF_MPI_NO_RECORD ? &unrecorded : call, draft.comm,
                               kind, *envelope, draft.world_rank);
}

void tf_mpi_blocking_slowly(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                            const struct tf_mpi_envelope *in)
{
    tf_mpi_lock();
    blocking(call, TF_KIND_SEND, out);
    blocking(call, TF_KIND_RECEIVE, in);
    tf_mpi_unlock();
}

static void post_send(const struct tf_mpi_call *call, struct tf_mpi_request *draft,
                      MPI_Request handle)
{
    tf_mpi_count_sent(draft->world_rank, 1, draft->bytes);
    if (!draft->comm || (draft->flags & TF_MPI_PARTITIONED))
        return;
    tf_mpi_number_request(draft, TF_KIND_SEND);
    unsigned band = tf_mpi_band(call, draft);
    struct tf_mpi_request *request =
        handle == tf_mpi_requests.completed_send ? NULL : tf_mpi_new_request(draft);
    if (request) {
        tf_mpi_note_post(call, request, band);
        tf_mpi_insert_request(request, TF_MPI_HANDLE(handle));
        return;
    }
    /* Without room to follow it, it is known to have been sent and no more. */
    if (handle != tf_mpi_requests.completed_send)
        draft->flags &= (uint16_t)~TF_ENDPOINT_REQUEST;
    tf_mpi_note_post(call, draft, band);
    tf_mpi_note_completion(call, draft);
    tf_mpi_write_endpoint(call, draft);
}

static void post_receive(const struct tf_mpi_call *call, struct tf_mpi_request *draft,
                         uint64_t handle)
{
    if (!(draft->flags & TF_MPI_PROBED))
        tf_mpi_reclaim_receive(call, handle);
    if (draft->comm && !(draft->flags & TF_MPI_PARTITIONED))
        tf_mpi_insert_request(tf_mpi_post_receive(call, draft), handle);
}

void tf_mpi_send_posted(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                        const MPI_Request *handle)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    struct tf_mpi_request draft;
    if (resolve(out, TF_KIND_SEND, TF_ENDPOINT_REQUEST, &draft)) {
        tf_mpi_describe(call, draft.world_rank, out->tag, out->bytes);
        post_send(call, &draft, *handle);
    }
    tf_mpi_unlock();
}

void tf_mpi_receive_posted(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                           const struct tf_mpi_envelope *in, const MPI_Request *handle)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    unsigned flags = TF_ENDPOINT_REQUEST;
    if (TF_UNLIKELY(out)) {
        blocking(call, TF_KIND_SEND, out);
        /* MPICH leaves the status of this request unset. If the buffer is not filled exactly, the
         * endpoints disagree about the bytes and there is no arrow. */
        flags |= TF_ENDPOINT_INEXACT | TF_MPI_NO_STATUS;
    }
    struct tf_mpi_request draft;
    if (resolve(in, TF_KIND_RECEIVE, flags, &draft))
        post_receive(call, &draft, TF_MPI_HANDLE(*handle));
    tf_mpi_unlock();
}

void tf_mpi_prepared(struct tf_mpi_call *call, enum tf_mpi_kind kind, unsigned flags,
                     const struct tf_mpi_envelope *envelope, const MPI_Request *handle)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    struct tf_mpi_request draft;
    if (resolve(envelope, kind, flags | TF_ENDPOINT_REQUEST | TF_MPI_PERSISTENT, &draft) &&
        !tf_mpi_insert_request(tf_mpi_new_request(&draft), TF_MPI_HANDLE(*handle)) && draft.comm)
        tf_mpi_stop_numbering(draft.comm, kind);
    tf_mpi_unlock();
}

static struct tf_mpi_request *find_prepared(MPI_Request handle)
{
    return tf_mpi_find_request(TF_MPI_HANDLE(handle), TF_MPI_PERSISTENT, UINT64_MAX);
}

bool tf_mpi_watch_starts(int count, const MPI_Request *handles)
{
    bool any = false;
    for (int i = 0; handles && tf_mpi.section && i < count; i++) {
        tf_mpi_lock();
        struct tf_mpi_request *request = find_prepared(handles[i]);
        /* One that is watched already is being started by an outer call. */
        bool watches = request && request->comm && request->kind != TF_KIND_COLLECTIVE &&
                       !request->watch && !(request->flags & TF_MPI_PARTITIONED);
        tf_mpi_unlock();
        if (watches)
            request->watch =
                tf_mpi_watch(request->kind, request->comm->handle, request->peer, request->tag);
        any |= watches;
    }
    return any;
}

/* True if it was contended. */
static bool unwatch_start(struct tf_mpi_request *prepared)
{
    if (prepared->kind == TF_KIND_COLLECTIVE)
        return false;
    unsigned watch = (unsigned)prepared->watch;
    prepared->watch = 0;
    return tf_mpi_unwatch(watch);
}

void tf_mpi_cancel_start_watches(int count, const MPI_Request *handles)
{
    tf_mpi_lock();
    for (int i = 0; i < count; i++) {
        struct tf_mpi_request *prepared = find_prepared(handles[i]);
        if (prepared)
            unwatch_start(prepared);
    }
    tf_mpi_unlock();
}

void tf_mpi_started(struct tf_mpi_call *call, int result, int count, const MPI_Request *before,
                    const MPI_Request *handles)
{
    if (TF_UNLIKELY(result != MPI_SUCCESS))
        tf_mpi_note_failure(result);
    tf_mpi_return(call);
    tf_mpi_lock();
    for (int i = 0; tf_mpi.section && i < count; i++) {
        uint64_t handle = TF_MPI_HANDLE(handles[i]);
        struct tf_mpi_request *prepared = find_prepared(before[i]);
        bool contended = prepared && unwatch_start(prepared);
        if (!prepared || result != MPI_SUCCESS)
            continue;
        /* Open MPI swaps a send that it has not quite finished with for a new request. */
        if (before[i] != handles[i]) {
            tf_mpi_remove_request(prepared);
            tf_mpi_insert_request(prepared, handle);
        }
        struct tf_mpi_request draft = *prepared;
        draft.flags &= (uint16_t)~TF_MPI_PERSISTENT;
        draft.flags |= (uint16_t)flags_of_watch(contended);
        if (draft.kind == TF_KIND_SEND)
            post_send(call, &draft, handles[i]);
        else if (draft.kind == TF_KIND_RECEIVE)
            post_receive(call, &draft, handle);
        else
            tf_mpi_post_collective(call, &draft, handles[i]);
    }
    tf_mpi_unlock();
}

void tf_mpi_probed(struct tf_mpi_call *call, const struct tf_mpi_envelope *in,
                   const MPI_Message *message)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    struct tf_mpi_request draft;
    if (resolve(in, TF_KIND_RECEIVE, TF_ENDPOINT_REQUEST | TF_MPI_PROBED, &draft)) {
        tf_mpi_describe(call, draft.world_rank, in->tag, in->bytes);
        if (message)
            post_receive(call, &draft, TF_MPI_HANDLE(*message));
    }
    tf_mpi_unlock();
}
