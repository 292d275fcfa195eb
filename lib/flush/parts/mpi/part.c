/* The flush part of MPI, and the events of messages and collectives. */
#include "flush/otf2/events.h"
#include "flush/parts/mpi/fused.h"
#include "flush/parts/mpi/totals.h"
#include "flush/parts/mpi/waiting.h"

enum step { POST_AND_COMPLETE, POST, COMPLETE };

static void begin_location(struct tf_event_writer *writer, void *state)
{
    const struct tf_mpi_pairing *pairing = state;
    const struct tf_record *requests = (const struct tf_record *)pairing->cross_thread.data;
    for (size_t i = 0; i < pairing->cross_thread.size / sizeof *requests; i++) {
        const struct tf_record *request = &requests[i];
        if (request->fields[TF_ENDPOINT_POSTER] == writer->location->index + 1)
            tf_write_later(writer, request, request->end - request->span, POST);
        if (request->fields[TF_ENDPOINT_COMPLETER] == writer->location->index + 1)
            tf_write_later(writer, request, request->end, COMPLETE);
    }
}

static bool accepts(void *state, struct tf_record_place place)
{
    return tf_is_paired(state, place, false);
}

static void unfuse(struct tf_event_writer *writer, void *state, struct tf_record *record,
                   struct tf_record_place place)
{
    struct tf_record endpoint = {0};
    for (unsigned second = 0; second < 2; second++) {
        enum tf_fused_field which = second ? TF_FUSED_SECOND : TF_FUSED_FIRST;
        if (!tf_fused_has(record, which) || !tf_is_paired(state, place, second))
            continue;
        tf_fused_endpoint(record, which, &endpoint);
        tf_write_later(writer, &endpoint, endpoint.end - endpoint.span, POST_AND_COMPLETE);
    }
    tf_fused_become_call(record);
}

/* One call may post or complete several messages of one channel, and readers pair them by order. */
static uint64_t order(const struct tf_record *record, unsigned step)
{
    (void)step;
    return record->fields[TF_ENDPOINT_NUMBER];
}

struct volume {
    uint64_t sent, received;
};

/* OTF2 leaves a collective's bytes open. The image has the data in a rank's buffers. The archive
 * has what Score-P writes: the bytes of the messages that would do the same work if each rank sent
 * straight to each other, and also to itself unless it gave MPI_IN_PLACE. */
static struct volume volume_of(const struct tf_comm *comm, const uint64_t *field)
{
    uint64_t out = field[TF_ENDPOINT_BYTES], in = field[TF_ENDPOINT_CHECKSUM],
             own = field[TF_ENDPOINT_OWN_BYTES];
    bool inter = tf_is_inter(comm);
    uint64_t in_place = !inter && (field[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_IN_PLACE);
    uint64_t partners = comm->peers->size - in_place, later = comm->group->size - comm->rank;
    switch (field[TF_ENDPOINT_TAG]) {
    case TF_MPI_OP_BCAST:
        return (struct volume){partners * out, inter ? in : in + out};
    case TF_MPI_OP_REDUCE:
        return (struct volume){in_place && in ? 0 : out, partners * in};
    case TF_MPI_OP_GATHER:
    case TF_MPI_OP_GATHERV:
        return in_place && in ? (struct volume){0, in - out} : (struct volume){out, in};
    case TF_MPI_OP_SCATTER:
    case TF_MPI_OP_SCATTERV:
        return in_place && out ? (struct volume){out - in, 0} : (struct volume){out, in};
    case TF_MPI_OP_ALLGATHER:
    case TF_MPI_OP_ALLGATHERV:
        return (struct volume){partners * out, in - in_place * out};
    case TF_MPI_OP_ALLTOALL:
        own = in_place * in / comm->peers->size;
        return (struct volume){out - own, in - own};
    case TF_MPI_OP_ALLTOALLV:
    case TF_MPI_OP_ALLTOALLW:
        return (struct volume){out - own, in - own};
    case TF_MPI_OP_ALLREDUCE:
        return (struct volume){partners * out, partners * in};
    case TF_MPI_OP_REDUCE_SCATTER:
        return (struct volume){out - in_place * in, partners * in};
    case TF_MPI_OP_REDUCE_SCATTER_BLOCK:
        return (struct volume){out - in_place * in, out - in_place * in};
    case TF_MPI_OP_SCAN:
        return (struct volume){(later - in_place) * out, (comm->rank + 1 - in_place) * out};
    case TF_MPI_OP_EXSCAN:
        return (struct volume){(later - 1) * out, comm->rank * out};
    default:
        return (struct volume){0, 0};
    }
}

/* `request` is 0 for a blocking one. */
static void complete_collective(struct tf_event_writer *writer, const uint64_t *field,
                                const struct tf_comm *comm, uint64_t request)
{
#define OPERATION(id) OTF2_COLLECTIVE_OP_##id,
    static const OTF2_CollectiveOp operations[] = {TF_MPI_OPERATIONS(OPERATION)};
    OTF2_CollectiveOp operation = operations[field[TF_ENDPOINT_TAG] % TF_MPI_OP_N];
    uint64_t stored = field[TF_ENDPOINT_PEER];
    uint32_t root = !tf_mpi_has_root(field[TF_ENDPOINT_TAG]) ? OTF2_COLLECTIVE_ROOT_NONE
                    : stored == TF_ROOT_SELF                 ? OTF2_COLLECTIVE_ROOT_SELF
                    : stored == TF_ROOT_IN_OWN_GROUP         ? OTF2_COLLECTIVE_ROOT_THIS_GROUP
                                                             : (uint32_t)stored - TF_ROOT_RANK;
    struct volume volume = volume_of(comm, field);
    if (request)
        TF_EVENT(writer, NonBlockingCollectiveComplete, operation, comm->archive, root, volume.sent,
                 volume.received, request);
    else
        TF_EVENT(writer, MpiCollectiveEnd, operation, comm->archive, root, volume.sent,
                 volume.received);
}

static void write_endpoint(struct tf_event_writer *writer, void *state,
                           const struct tf_record *record, unsigned step)
{
    struct tf_mpi_pairing *pairing = state;
    struct tf_record endpoint = *record;
    uint64_t *field = endpoint.fields;
    const struct tf_comm *comm = tf_comms_find(&pairing->comms, field[TF_ENDPOINT_COMM]);
    if (!comm)
        return;
    bool has_request =
        (field[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_REQUEST) && !tf_post_is_lost(writer->flush, record);
    if (step == POST_AND_COMPLETE && has_request)
        field[TF_ENDPOINT_REQUEST_ID] = ++pairing->request_ids;
    uint64_t request = has_request ? field[TF_ENDPOINT_REQUEST_ID] : 0,
             bytes = field[TF_ENDPOINT_BYTES];
    uint32_t peer = (uint32_t)field[TF_ENDPOINT_PEER], tag = (uint32_t)field[TF_ENDPOINT_TAG];
    unsigned kind = record->kind;

    if (step != COMPLETE) {
        if (kind == TF_KIND_SEND && request)
            TF_EVENT(writer, MpiIsend, peer, comm->archive, tag, bytes, request);
        else if (kind == TF_KIND_SEND)
            TF_EVENT(writer, MpiSend, peer, comm->archive, tag, bytes);
        else if (kind == TF_KIND_COLLECTIVE && request)
            TF_EVENT(writer, NonBlockingCollectiveRequest, request);
        else if (kind == TF_KIND_COLLECTIVE)
            TF_EVENT(writer, MpiCollectiveBegin);
        else if (request)
            TF_EVENT(writer, MpiIrecvRequest, request);
    }
    if (step == POST)
        return;
    if (step == POST_AND_COMPLETE && endpoint.span)
        tf_write_later(writer, &endpoint, endpoint.end, COMPLETE);
    else if (kind == TF_KIND_COLLECTIVE)
        complete_collective(writer, field, comm, request);
    else if (kind == TF_KIND_RECEIVE && request)
        TF_EVENT(writer, MpiIrecv, peer, comm->archive, tag, bytes, request);
    else if (kind == TF_KIND_RECEIVE)
        TF_EVENT(writer, MpiRecv, peer, comm->archive, tag, bytes);
    else if (kind == TF_KIND_SEND && request)
        TF_EVENT(writer, MpiIsendComplete, request);
    else if (request)
        TF_EVENT(writer, MpiRequestCancelled, request);
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    tf_comms_define(&((struct tf_mpi_pairing *)state)->comms, flush, which);
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    tf_mpi_totals_write(flush, state, json, place, index);
    if (place == TF_IN_PROFILE_RANK)
        tf_waiting_write(flush, &((struct tf_mpi_pairing *)state)->channels, json);
}

const struct tf_flush_part tf_mpi_flush_part = {
    .state_size = sizeof(struct tf_mpi_pairing),
    .kinds = 1U << TF_KIND_SEND | 1U << TF_KIND_RECEIVE | 1U << TF_KIND_COLLECTIVE |
             1U << TF_KIND_CANCELLED | 1U << TF_KIND_FUSED,
    .fused_kinds = 1U << TF_KIND_FUSED,
    .prepare = tf_pairing_run,
    .begin_location = begin_location,
    .accepts = accepts,
    .unfuse = unfuse,
    .order = order,
    .write = write_endpoint,
    .gather = tf_mpi_totals_gather,
    .define = define,
    .add_json = add_json,
    .release = tf_pairing_free,
};
