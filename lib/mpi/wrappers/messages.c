#include "mpi/wrappers/messages.h"

#include <string.h>

#include "mpi/wrappers/collectives.h"

/* An envelope in the layer's own terms. */
struct address {
    struct tf_mpi_comm *comm;
    uint32_t world_rank;
    unsigned flags;
};

static uint32_t ask_world_rank(const struct tf_mpi_envelope *envelope)
{
    tf_mpi_unlock();
    uint32_t world_rank = tf_mpi_ask_world_rank(envelope->comm, envelope->peer);
    tf_mpi_lock();
    return world_rank;
}

/* False if there is no message. */
TF_INLINE bool resolve(const struct tf_mpi_envelope *envelope, struct address *address)
{
    bool contested = tf_mpi_yield(envelope->claim);
    if (envelope->peer == MPI_PROC_NULL || TF_UNLIKELY(!tf_mpi.section))
        return false;
    *address = (struct address){tf_mpi_find_comm(envelope->comm), TF_MPI_NO_RANK, 0};
    if (TF_UNLIKELY(contested)) {
        tf_mpi_count_loss(TF_MPI_LOSS_CONCURRENT);
        address->flags = TF_MPI_SILENT;
    }
    if (envelope->peer == MPI_ANY_SOURCE)
        return true;
    address->world_rank = TF_LIKELY(address->comm)
                              ? tf_mpi_member(address->comm->peers, (uint32_t)envelope->peer)
                              : ask_world_rank(envelope);
    return true;
}

TF_INLINE struct tf_mpi_end draft_of(enum tf_mpi_kind kind, const struct tf_mpi_envelope *envelope,
                                     struct address address, unsigned flags)
{
    return (struct tf_mpi_end){.comm = address.comm,
                               .bytes = envelope->bytes,
                               .peer = envelope->peer,
                               .tag = envelope->tag,
                               .world_rank = address.world_rank,
                               .flags = (uint16_t)(address.flags | envelope->flags | flags),
                               .kind = (uint8_t)kind};
}

/* It is a point in time: the start of a send, or the end of a receive. */
void tf_mpi_write_blocking(const struct tf_mpi_call *call, struct tf_mpi_comm *comm,
                           enum tf_mpi_kind kind, const struct tf_mpi_envelope *envelope,
                           struct tf_mpi_number number, unsigned band)
{
    struct tf_thread_state *state = call->state;
    if (!number.count || comm->lost[kind == TF_KIND_SEND ? TF_MPI_OUT : TF_MPI_IN] ||
        (comm != tf_mpi_world && !tf_mpi_define_comm(state, comm, TF_STREAM_MESSAGE, band)))
        return;
    uint64_t time = kind == TF_KIND_SEND ? state->stored.top->start : state->stored.now;
    const uint64_t fields[] = {[TF_ENDPOINT_FLAGS] = envelope->flags,
                               [TF_ENDPOINT_COMM] = comm->serial,
                               [TF_ENDPOINT_PEER] = (uint32_t)envelope->peer,
                               [TF_ENDPOINT_TAG] = (uint32_t)envelope->tag,
                               [TF_ENDPOINT_BYTES] = envelope->bytes,
                               [TF_ENDPOINT_NUMBER] = number.count,
                               [TF_ENDPOINT_CHECKSUM] = number.mix};

    /* The usual record goes from registers into its bin. */
    struct tf_slot *slot = tf_slot_for(state, TF_STREAM_MESSAGE * TF_BANDS + band);
    uint8_t *to = number.mix ? NULL : tf_begin_long(slot, time, 0, TF_ENDPOINT_CHECKSUM);
    if (TF_LIKELY(to)) {
#pragma GCC unroll TF_ENDPOINT_CHECKSUM
        for (unsigned i = 0; i < TF_ENDPOINT_CHECKSUM; i++)
            to = tf_put_number(to, fields[i]);
        tf_end_long(slot, to, kind, time);
        tf_frame_retain(state->stored.top, TF_STREAM_MESSAGE, band);
        return;
    }
    struct tf_record record = {
        time, 0, kind, number.mix ? TF_ENDPOINT_CHECKSUM + 1 : TF_ENDPOINT_CHECKSUM, {0}};
    memcpy(record.fields, fields, sizeof fields);
    tf_stream_write(state, TF_STREAM_MESSAGE, band, &record);
}

TF_INLINE void pass(const struct tf_mpi_call *call, enum tf_mpi_kind kind,
                    const struct tf_mpi_envelope *envelope, struct address address)
{
    static const struct tf_mpi_call unrecorded;
    tf_mpi_pass(address.flags & TF_MPI_SILENT ? &unrecorded : call, address.comm, kind, *envelope,
                address.world_rank);
}

TF_INLINE void send(struct tf_mpi_call *call, const struct tf_mpi_envelope *out)
{
    struct address address;
    if (!resolve(out, &address))
        return;
    tf_mpi_describe(call, address.world_rank, out->tag, out->bytes);
    tf_mpi_count_sent(address.world_rank, 1, out->bytes);
    if (TF_LIKELY(address.comm))
        pass(call, TF_KIND_SEND, out, address);
}

static void receive_in_turn(const struct tf_mpi_call *call, struct tf_mpi_end draft)
{
    struct tf_mpi_end *end = tf_mpi_post_receive(call, &draft);
    if (end)
        tf_mpi_complete_receive(call, end);
    tf_mpi_settle_receives(call, true);
}

TF_INLINE void receive(struct tf_mpi_call *call, const struct tf_mpi_envelope *in)
{
    struct address address;
    if (!resolve(in, &address))
        return;
    tf_mpi_describe(call, address.world_rank, in->tag, in->bytes);
    if (TF_UNLIKELY(!address.comm))
        return;
    if (TF_UNLIKELY(tf_mpi_oldest_queued) && tf_mpi_must_queue(address.comm, in->peer, in->tag))
        receive_in_turn(call, draft_of(TF_KIND_RECEIVE, in, address, 0));
    else
        pass(call, TF_KIND_RECEIVE, in, address);
}

void tf_mpi_pass_slowly(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                        const struct tf_mpi_envelope *in)
{
    tf_mpi_lock();
    send(call, out);
    receive(call, in);
    tf_mpi_unlock();
}

static void post_send(const struct tf_mpi_call *call, struct tf_mpi_end *draft, MPI_Request request)
{
    tf_mpi_count_sent(draft->world_rank, 1, draft->bytes);
    if (!draft->comm || (draft->flags & TF_MPI_PARTITIONED))
        return;
    struct tf_mpi_number number =
        tf_mpi_number(draft->comm, TF_MPI_OUT, draft->world_rank, (uint32_t)draft->tag);
    draft->number = number.count;
    draft->mix = number.mix;
    unsigned band = tf_mpi_band(call, draft);
    struct tf_mpi_end *end = request == tf_mpi_requests.done ? NULL : tf_mpi_new_end(draft);
    if (end) {
        tf_mpi_note_post(call, end, band);
        tf_mpi_list_end(end, TF_MPI_HANDLE(request));
        return;
    }
    /* Without room to follow it, it is known to have been sent and no more. */
    if (request != tf_mpi_requests.done)
        draft->flags &= (uint16_t)~TF_ENDPOINT_REQUEST;
    tf_mpi_note_post(call, draft, band);
    tf_mpi_note_completion(call, draft);
    tf_mpi_write_end(call, draft);
}

static void post_receive(const struct tf_mpi_call *call, struct tf_mpi_end *draft, uint64_t handle)
{
    if (!(draft->flags & TF_MPI_PROBED))
        tf_mpi_reclaim_receive(call, handle);
    bool followed = draft->comm && !(draft->flags & TF_MPI_PARTITIONED);
    struct tf_mpi_end *end = followed ? tf_mpi_post_receive(call, draft) : NULL;
    if (end)
        tf_mpi_list_end(end, handle);
}

void tf_mpi_send_posted(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                        const MPI_Request *request)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    struct address address;
    if (resolve(out, &address)) {
        tf_mpi_describe(call, address.world_rank, out->tag, out->bytes);
        struct tf_mpi_end draft = draft_of(TF_KIND_SEND, out, address, TF_ENDPOINT_REQUEST);
        post_send(call, &draft, *request);
    }
    tf_mpi_unlock();
}

void tf_mpi_receive_posted(struct tf_mpi_call *call, const struct tf_mpi_envelope *in,
                           const MPI_Request *request)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    struct address address;
    if (resolve(in, &address)) {
        struct tf_mpi_end draft = draft_of(TF_KIND_RECEIVE, in, address, TF_ENDPOINT_REQUEST);
        post_receive(call, &draft, TF_MPI_HANDLE(*request));
    }
    tf_mpi_unlock();
}

/* MPICH leaves the status of this request unset. If the buffer is not filled exactly, the ends
 * disagree about the bytes and there is no arrow. */
void tf_mpi_both_posted(struct tf_mpi_call *call, const struct tf_mpi_envelope *out,
                        const struct tf_mpi_envelope *in, const MPI_Request *request)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    send(call, out);
    struct address address;
    if (resolve(in, &address)) {
        struct tf_mpi_end draft =
            draft_of(TF_KIND_RECEIVE, in, address,
                     TF_ENDPOINT_REQUEST | TF_ENDPOINT_INEXACT | TF_MPI_NO_STATUS);
        post_receive(call, &draft, TF_MPI_HANDLE(*request));
    }
    tf_mpi_unlock();
}

void tf_mpi_prepared(struct tf_mpi_call *call, enum tf_mpi_kind kind, unsigned flags,
                     const struct tf_mpi_envelope *envelope, const MPI_Request *request)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    struct address address;
    if (resolve(envelope, &address)) {
        struct tf_mpi_end draft =
            draft_of(kind, envelope, address, flags | TF_ENDPOINT_REQUEST | TF_MPI_PERSISTENT);
        struct tf_mpi_end *end = tf_mpi_new_end(&draft);
        if (end)
            tf_mpi_list_end(end, TF_MPI_HANDLE(*request));
        else if (address.comm)
            tf_mpi_lose_count(address.comm, kind == TF_KIND_SEND ? TF_MPI_OUT : TF_MPI_IN);
    }
    tf_mpi_unlock();
}

static struct tf_mpi_end *find_prepared(MPI_Request request)
{
    return tf_mpi_find_end(TF_MPI_HANDLE(request), TF_MPI_PERSISTENT, UINT64_MAX);
}

bool tf_mpi_claim_starts(int count, const MPI_Request *requests)
{
    bool any = false;
    for (int i = 0; requests && tf_mpi.section && i < count; i++) {
        tf_mpi_lock();
        struct tf_mpi_end *end = find_prepared(requests[i]);
        /* One that has a claim is being started by an outer call. */
        bool claims = end && end->comm && end->kind != TF_KIND_COLLECTIVE && !end->claim &&
                      !(end->flags & TF_MPI_PARTITIONED);
        tf_mpi_unlock();
        if (claims)
            end->claim = tf_mpi_claim(end->kind == TF_KIND_SEND ? TF_MPI_OUT : TF_MPI_IN,
                                      end->comm->handle, end->peer, end->tag);
        any |= claims;
    }
    return any;
}

/* True if it was contested. */
static bool yield_start(struct tf_mpi_end *prepared)
{
    if (prepared->kind == TF_KIND_COLLECTIVE)
        return false;
    unsigned claim = (unsigned)prepared->claim;
    prepared->claim = 0;
    return tf_mpi_yield(claim);
}

void tf_mpi_abandon_starts(int count, const MPI_Request *requests)
{
    tf_mpi_lock();
    for (int i = 0; i < count; i++) {
        struct tf_mpi_end *prepared = find_prepared(requests[i]);
        if (prepared)
            yield_start(prepared);
    }
    tf_mpi_unlock();
}

void tf_mpi_started(struct tf_mpi_call *call, int result, int count, const MPI_Request *before,
                    const MPI_Request *requests)
{
    if (TF_UNLIKELY(result != MPI_SUCCESS))
        tf_mpi_note_failure(result);
    tf_mpi_return(call);
    tf_mpi_lock();
    for (int i = 0; tf_mpi.section && i < count; i++) {
        uint64_t handle = TF_MPI_HANDLE(requests[i]);
        struct tf_mpi_end *prepared = find_prepared(before[i]);
        bool contested = prepared && yield_start(prepared);
        if (!prepared || result != MPI_SUCCESS)
            continue;
        /* Open MPI swaps a send that it has not quite finished with for a new request. */
        if (before[i] != requests[i]) {
            tf_mpi_unlist_end(prepared);
            tf_mpi_list_end(prepared, handle);
        }
        struct tf_mpi_end draft = *prepared;
        draft.flags &= (uint16_t)~TF_MPI_PERSISTENT;
        if (contested) {
            tf_mpi_count_loss(TF_MPI_LOSS_CONCURRENT);
            draft.flags |= TF_MPI_SILENT;
        }
        if (draft.kind == TF_KIND_SEND)
            post_send(call, &draft, requests[i]);
        else if (draft.kind == TF_KIND_RECEIVE)
            post_receive(call, &draft, handle);
        else
            tf_mpi_post_collective(call, &draft, requests[i]);
    }
    tf_mpi_unlock();
}

void tf_mpi_probed(struct tf_mpi_call *call, const struct tf_mpi_envelope *in,
                   const MPI_Message *message)
{
    tf_mpi_return(call);
    tf_mpi_lock();
    struct address address;
    if (resolve(in, &address)) {
        tf_mpi_describe(call, address.world_rank, in->tag, in->bytes);
        struct tf_mpi_end draft =
            draft_of(TF_KIND_RECEIVE, in, address, TF_ENDPOINT_REQUEST | TF_MPI_PROBED);
        if (message)
            post_receive(call, &draft, TF_MPI_HANDLE(*message));
    }
    tf_mpi_unlock();
}
