#include "mpi/wrappers/messages.h"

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

static void queue_receive(const struct tf_mpi_call *call, struct tf_mpi_request draft)
{
    struct tf_mpi_request *request = tf_mpi_post_receive(call, &draft);
    if (request)
        tf_mpi_complete_receive(call, request);
    tf_mpi_drain_receives(call, true);
}

static struct tf_mpi_route *route_of(const struct tf_mpi_request *message)
{
    return tf_mpi_route(message->comm, message->kind, message->peer, message->tag);
}

static uint64_t number_fused(const struct tf_mpi_call *call, struct tf_mpi_route *route,
                             const struct tf_mpi_request *message)
{
    bool recorded = !(message->flags & TF_MPI_NO_RECORD);
    return tf_mpi_number_fused(route, message->bytes,
                               tf_mpi_thinned_bits(recorded ? call->state : NULL));
}

/* Numbers and writes the messages that are complete in this call, which may end with that. `send`
 * is null, or else the other half of an MPI_Sendrecv. */
static void complete_at_once(struct tf_mpi_call *call, const struct tf_mpi_request *message,
                             const struct tf_mpi_request *send)
{
    bool sends = message->kind == TF_KIND_SEND;
    const struct tf_mpi_request *sent = sends ? message : send;
    tf_mpi_describe(call, message->world_rank, message->tag, message->bytes);
    if (sent)
        tf_mpi_count_sent(sent->world_rank, 1, sent->bytes);
    if (TF_UNLIKELY(!message->comm))
        return;
    bool queued = !sends && tf_mpi_receives.unsettled &&
                  tf_mpi_must_queue(message->comm, message->peer, message->tag);
    if (queued)
        queue_receive(call, *message);
    struct tf_mpi_route *first = route_of(message), *second = send ? route_of(send) : NULL;
    first->bytes = message->bytes;
    struct tf_mpi_fused fused = {.comm = message->comm,
                                 .first = first,
                                 .second = second,
                                 .first_kept = queued ? 0 : number_fused(call, first, message),
                                 .second_kept = send ? number_fused(call, second, send) : 0,
                                 .flags = message->flags | (sends ? TF_FUSED_SENDS : 0)};
    if (fused.first_kept | fused.second_kept)
        tf_mpi_write_fused(call, &fused);
}

void tf_mpi_blocking_slowly(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                            const struct tf_mpi_envelope *in)
{
    struct tf_mpi_request send, receive;
    tf_mpi_lock();
    bool sends = resolve(out, TF_KIND_SEND, 0, &send);
    if (resolve(in, TF_KIND_RECEIVE, 0, &receive))
        complete_at_once(call, &receive, sends ? &send : NULL);
    else if (sends)
        complete_at_once(call, &send, NULL);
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
    bool posted = resolve(out, TF_KIND_SEND, TF_ENDPOINT_REQUEST, &draft);
    if (posted && *handle == tf_mpi_requests.completed_send) {
        complete_at_once(call, &draft, NULL);
    } else if (posted) {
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
    /* MPICH leaves the status of an MPI_Isendrecv unset. If the buffer is not filled exactly, the
     * endpoints disagree about the bytes and there is no arrow. */
    unsigned flags = TF_ENDPOINT_REQUEST | (out ? TF_ENDPOINT_INEXACT | TF_MPI_NO_STATUS : 0U);
    struct tf_mpi_request draft;
    if (resolve(in, TF_KIND_RECEIVE, flags, &draft))
        post_receive(call, &draft, TF_MPI_HANDLE(*handle));
    if (TF_UNLIKELY(out) && resolve(out, TF_KIND_SEND, 0, &draft))
        complete_at_once(call, &draft, NULL);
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
    tf_mpi_lock();
    unsigned others = tf_mpi_watch_count();
    for (int i = 0; handles && tf_mpi.section && i < count; i++) {
        struct tf_mpi_request *request = find_prepared(handles[i]);
        /* One that is watched already is being started by an outer call. */
        if (!request || !request->comm || request->kind == TF_KIND_COLLECTIVE || request->watch ||
            (request->flags & TF_MPI_PARTITIONED))
            continue;
        request->watch = tf_mpi_add_watch(others, request->kind, request->comm->handle,
                                          request->peer, request->tag);
        any = true;
    }
    tf_mpi_unlock();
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
