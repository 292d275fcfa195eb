#include "mpi/tables/requests.h"

_Static_assert(sizeof(struct tf_mpi_end) <= TF_MPI_BLOCK_SIZE, "it takes one block");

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
    uint32_t count = tf_mpi_slots(sizeof(void *), 128, 1U << 16);
    tf_mpi_requests = (struct tf_mpi_requests){tf_mpi_alloc(count * sizeof(void *)), count - 1, 0,
                                               find_shared_handle()};
    return tf_mpi_requests.chains;
}

struct tf_mpi_end *tf_mpi_new_end(const struct tf_mpi_end *draft)
{
    struct tf_mpi_end *end = tf_mpi_take_block();
    if (!end) {
        tf_mpi_count_loss(TF_MPI_LOSS_REQUESTS);
        return NULL;
    }
    *end = *draft;
    if (end->comm)
        end->comm->holders++;
    return end;
}

void tf_mpi_free_end(struct tf_mpi_end *end)
{
    tf_mpi_release_comm(end->comm);
    tf_mpi_give_block(end);
}

static struct tf_mpi_end **chain_of(uint64_t handle)
{
    return &tf_mpi_requests.chains[tf_mpi_slot_of(handle, tf_mpi_requests.mask)];
}

void tf_mpi_list_end(struct tf_mpi_end *end, uint64_t handle)
{
    end->handle = handle;
    end->serial = tf_mpi_requests.serial + 1;
    TF_STORE(tf_mpi_requests.serial, end->serial);
    end->chain = *chain_of(handle);
    *chain_of(handle) = end;
}

void tf_mpi_unlist_end(struct tf_mpi_end *end)
{
    struct tf_mpi_end **link = chain_of(end->handle);
    while (*link != end)
        link = &(*link)->chain;
    *link = end->chain;
}

struct tf_mpi_end *tf_mpi_find_end(uint64_t handle, unsigned sort, uint64_t serial)
{
    struct tf_mpi_end *end = *chain_of(handle);
    while (end && (end->handle != handle || end->serial > serial ||
                   (end->flags & (TF_MPI_PERSISTENT | TF_MPI_PROBED)) != sort))
        end = end->chain;
    return end;
}

static enum tf_stream stream_of(const struct tf_mpi_end *end)
{
    return end->kind == TF_KIND_COLLECTIVE ? TF_STREAM_COLLECTIVE : TF_STREAM_MESSAGE;
}

unsigned tf_mpi_band(const struct tf_mpi_call *call, const struct tf_mpi_end *end)
{
    uint32_t tag = end->kind == TF_KIND_COLLECTIVE ? 0 : (uint32_t)end->tag;
    return call->state ? tf_stream_band(call->state, tf_mpi_sequence(end->comm, tag, end->number))
                       : 0;
}

void tf_mpi_note_post(const struct tf_mpi_call *call, struct tf_mpi_end *end, unsigned band)
{
    struct tf_thread_state *state = call->state;
    /* A loose receive can do without this call once its band has been dropped. */
    unsigned needed = end->flags & TF_ENDPOINT_DEFERRED ? TF_SELECTED_BAND : band;
    if (!state || !tf_stream_keeps(state, stream_of(end), needed))
        end->flags |= TF_MPI_SILENT;
    if (!state || (end->flags & TF_MPI_SILENT))
        return;
    end->band = (uint8_t)band;
    end->posted = state->stored.top->start;
    end->poster = (uint16_t)state->stored.index;
    if (end->flags & TF_ENDPOINT_REQUEST)
        tf_retain_callers(state, stream_of(end), band);
}

void tf_mpi_note_completion(const struct tf_mpi_call *call, struct tf_mpi_end *end)
{
    end->flags |= TF_MPI_COMPLETED;
    if (!call->state || !tf_stream_keeps(call->state, stream_of(end), TF_SELECTED_BAND)) {
        end->flags |= TF_MPI_SILENT;
        return;
    }
    end->completed = call->state->stored.now;
    end->completer = (uint16_t)call->state->stored.index;
}

static bool has_lost_count(const struct tf_mpi_end *end)
{
    if (end->kind != TF_KIND_SEND && end->kind != TF_KIND_RECEIVE)
        return false;
    return !end->number || end->comm->lost[end->kind == TF_KIND_SEND ? TF_MPI_OUT : TF_MPI_IN];
}

void tf_mpi_write_end(const struct tf_mpi_call *call, const struct tf_mpi_end *end)
{
    struct tf_thread_state *state = call->state;
    enum tf_stream stream = stream_of(end);
    if (!state || (end->flags & TF_MPI_SILENT) || !tf_stream_keeps(state, stream, end->band) ||
        has_lost_count(end) || end->completed < end->posted ||
        !tf_mpi_define_comm(state, end->comm, stream, end->band))
        return;

    /* A blocking message is a point in time: the start of its send, or the end of its receive. */
    bool is_point = !(end->flags & TF_ENDPOINT_REQUEST) && end->kind != TF_KIND_COLLECTIVE;
    uint32_t thread = state->stored.index;
    struct tf_record record;
    record.end = is_point && end->kind == TF_KIND_SEND ? end->posted : end->completed;
    record.span = is_point ? 0 : end->completed - end->posted;
    record.kind = end->kind;
    record.fields[TF_ENDPOINT_FLAGS] = end->flags & TF_MPI_STORED_FLAGS;
    record.fields[TF_ENDPOINT_COMM] = end->comm->serial;
    record.fields[TF_ENDPOINT_PEER] = (uint32_t)end->peer;
    record.fields[TF_ENDPOINT_TAG] = (uint32_t)end->tag;
    record.fields[TF_ENDPOINT_BYTES] = end->bytes;
    record.fields[TF_ENDPOINT_NUMBER] = end->number;
    record.fields[TF_ENDPOINT_CHECKSUM] = end->mix;
    record.fields[TF_ENDPOINT_POSTER] = end->poster == thread ? 0 : end->poster + 1U;
    record.fields[TF_ENDPOINT_COMPLETER] = end->completer == thread ? 0 : end->completer + 1U;
    record.fields[TF_ENDPOINT_PERSISTENT] = end->persistent;
    record.count = TF_ENDPOINT_STARTS;
    if (end->kind == TF_KIND_COLLECTIVE) {
        record.fields[TF_ENDPOINT_FLAGS] |= end->children << TF_ENDPOINT_CHILDREN_SHIFT;
        record.fields[TF_ENDPOINT_STARTS] = end->starts;
        record.fields[TF_ENDPOINT_OWN_BYTES] = end->own_bytes;
        record.count = TF_ENDPOINT_FIELD_N;
    }
    while (record.count > 1 && !record.fields[record.count - 1])
        record.count--;
    tf_stream_write(state, stream, end->band, &record);
}
