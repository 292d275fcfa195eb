#include "mpi/tables/requests.h"

_Static_assert(sizeof(struct tf_mpi_request) <= TF_MPI_BLOCK_SIZE, "it takes one block");

#define IS_AS_STORED(field)                                                                        \
    (offsetof(struct tf_mpi_request, field) == offsetof(struct tf_stored_request, field))
_Static_assert(IS_AS_STORED(handle) && IS_AS_STORED(comm) && IS_AS_STORED(bytes) &&
                   IS_AS_STORED(number) && IS_AS_STORED(chain) && IS_AS_STORED(peer) &&
                   IS_AS_STORED(tag) && IS_AS_STORED(flags) && IS_AS_STORED(kind) &&
                   TF_STORED_NUMBERED == TF_MPI_NUMBERED &&
                   TF_STORED_INACTIVE ==
                       (TF_MPI_CANCELLING | TF_MPI_CANCELLED | TF_MPI_PERSISTENT | TF_MPI_PROBED),
               "part of the format");

struct tf_mpi_requests tf_mpi_requests;

static MPI_Request find_shared_handle(void)
{
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        PMPI(Isend)("", 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Request shared = requests[0] == requests[1] ? requests[0] : MPI_REQUEST_NULL;
    for (int i = 0; i < 2; i++)
        PMPI(Wait)(&requests[i], MPI_STATUS_IGNORE);
    return shared;
}

bool tf_mpi_requests_start(void)
{
    uint32_t count = tf_mpi_slots(sizeof(tf_ref), 256, UINT32_MAX);
    tf_mpi_requests = (struct tf_mpi_requests){tf_mpi_alloc(count * sizeof(tf_ref)), count - 1, 0,
                                               find_shared_handle()};
    return tf_mpi_requests.chains;
}

struct tf_mpi_request *tf_mpi_new_request(const struct tf_mpi_request *draft)
{
    struct tf_mpi_request *request = tf_mpi_take_block();
    if (!request) {
        tf_mpi_count_loss(TF_MPI_LOSS_REQUESTS);
        return NULL;
    }
    *request = *draft;
    if (request->comm)
        request->comm->references++;
    return request;
}

void tf_mpi_free_request(struct tf_mpi_request *request)
{
    TF_ASSERT(!(request->flags & TF_MPI_QUEUED));
    tf_mpi_release_comm(request->comm);
    tf_mpi_give_block(request);
}

static tf_ref *chain_of(uint64_t handle)
{
    return &tf_mpi_requests.chains[tf_mpi_slot_of(handle, tf_mpi_requests.mask)];
}

struct tf_mpi_request *tf_mpi_insert_request(struct tf_mpi_request *request, uint64_t handle)
{
    if (!request)
        return NULL;
    TF_ASSERT(!(request->flags & TF_MPI_COMPLETED));
    request->handle = handle;
    request->serial = tf_mpi_requests.serial + 1;
    TF_STORE(tf_mpi_requests.serial, request->serial);
    request->chain = *chain_of(handle);
    *chain_of(handle) = tf_mpi_ref_of(request);
    return request;
}

void tf_mpi_remove_request(struct tf_mpi_request *request)
{
    tf_ref *link = chain_of(request->handle);
    for (; *link != tf_mpi_ref_of(request); link = &tf_mpi_request_at(*link)->chain)
        TF_ASSERT(*link);
    *link = request->chain;
}

struct tf_mpi_request *tf_mpi_find_request(uint64_t handle, unsigned type, uint64_t serial)
{
    struct tf_mpi_request *request = tf_mpi_request_at(*chain_of(handle));
    while (request && (request->handle != handle || request->serial > serial ||
                       (request->flags & (TF_MPI_PERSISTENT | TF_MPI_PROBED)) != type))
        request = tf_mpi_request_at(request->chain);
    return request;
}

struct tf_mpi_request *tf_mpi_next_request(const struct tf_mpi_request *request)
{
    tf_ref next = request ? request->chain : 0;
    uint32_t slot = request ? tf_mpi_slot_of(request->handle, tf_mpi_requests.mask) + 1 : 0;
    while (!next && slot <= tf_mpi_requests.mask)
        next = tf_mpi_requests.chains[slot++];
    return tf_mpi_request_at(next);
}

static enum tf_stream stream_of(const struct tf_mpi_request *request)
{
    return request->kind == TF_KIND_COLLECTIVE ? TF_STREAM_COLLECTIVE : TF_STREAM_MESSAGE;
}

unsigned tf_mpi_band(const struct tf_mpi_call *call, const struct tf_mpi_request *request)
{
    uint32_t tag = request->kind == TF_KIND_COLLECTIVE ? 0 : (uint32_t)request->tag;
    return call->state
               ? tf_stream_band(call->state, request->number + tf_mpi_phase(request->comm, tag))
               : 0;
}

void tf_mpi_note_post(const struct tf_mpi_call *call, struct tf_mpi_request *request, unsigned band)
{
    struct tf_thread_state *state = call->state;
    /* A deferred receive can do without this call once its band has been dropped. */
    unsigned needed = request->flags & TF_ENDPOINT_DEFERRED ? TF_SELECTED_BAND : band;
    if (!state || !tf_stream_keeps(state, stream_of(request), needed))
        request->flags |= TF_MPI_NO_RECORD;
    if (!state || (request->flags & TF_MPI_NO_RECORD))
        return;
    request->band = (uint8_t)band;
    request->posted = state->stored.top->start;
    request->poster = (uint16_t)state->stored.index;
    if (request->flags & TF_ENDPOINT_REQUEST)
        tf_retain_callers(state, stream_of(request), band);
}

void tf_mpi_note_completion(const struct tf_mpi_call *call, struct tf_mpi_request *request)
{
    request->flags |= TF_MPI_COMPLETED;
    request->completed = 0;
    if (!call->state || !tf_stream_keeps(call->state, stream_of(request), TF_SELECTED_BAND)) {
        request->flags |= TF_MPI_NO_RECORD;
        return;
    }
    request->completed = call->state->stored.now;
    request->completer = (uint16_t)call->state->stored.index;
}

void tf_mpi_write_endpoint(const struct tf_mpi_call *call, const struct tf_mpi_request *request)
{
    struct tf_thread_state *state = call->state;
    enum tf_stream stream = stream_of(request);
    bool is_message = request->kind == TF_KIND_SEND || request->kind == TF_KIND_RECEIVE;
    if (!state || (request->flags & TF_MPI_NO_RECORD) ||
        !tf_stream_keeps(state, stream, request->band) || (is_message && !request->number) ||
        (request->comm->unnumbered >> request->kind & 1) || request->completed < request->posted ||
        !tf_mpi_define_comm(state, request->comm, stream, request->band))
        return;

    /* A blocking message is a point in time: the start of its send, or the end of its receive. */
    bool is_point = !(request->flags & TF_ENDPOINT_REQUEST) && request->kind != TF_KIND_COLLECTIVE;
    uint32_t thread = state->stored.index;
    struct tf_record record;
    uint64_t *field = record.fields;
    record.end = is_point && request->kind == TF_KIND_SEND ? request->posted : request->completed;
    record.span = is_point ? 0 : request->completed - request->posted;
    record.kind = request->kind;
    field[TF_ENDPOINT_FLAGS] = request->flags & TF_MPI_STORED_FLAGS;
    field[TF_ENDPOINT_COMM] = request->comm->serial;
    field[TF_ENDPOINT_PEER] = (uint32_t)request->peer;
    field[TF_ENDPOINT_TAG] = (uint32_t)request->tag;
    field[TF_ENDPOINT_BYTES] = request->bytes;
    field[TF_ENDPOINT_NUMBER] = request->number;
    field[TF_ENDPOINT_CHECKSUM] = request->checksum;
    field[TF_ENDPOINT_POSTER] = request->poster == thread ? 0 : request->poster + 1U;
    field[TF_ENDPOINT_COMPLETER] = request->completer == thread ? 0 : request->completer + 1U;
    record.count = TF_ENDPOINT_PERSISTENT;
    if (request->kind == TF_KIND_COLLECTIVE) {
        field[TF_ENDPOINT_FLAGS] |= request->children << TF_ENDPOINT_CHILDREN_SHIFT;
        field[TF_ENDPOINT_CHECKSUM] = request->received;
        field[TF_ENDPOINT_PERSISTENT] = request->persistent;
        field[TF_ENDPOINT_STARTS] = request->starts;
        field[TF_ENDPOINT_OWN_BYTES] = request->own_bytes;
        record.count = TF_ENDPOINT_FIELD_N;
    }
    while (record.count > 1 && !field[record.count - 1])
        record.count--;
    tf_stream_write(state, stream, request->band, &record);
}
