/* MPI in the output: the events of messages and collectives, communicators, and totals. */
#include "flush/otf2/events.h"
#include "flush/parts/mpi/pairing.h"
#include "flush/parts/mpi/totals.h"
#include "flush/parts/mpi/volume.h"

/* A field that the image does not have: the id of an endpoint's request in the archive. */
#define REQUEST_ID TF_ENDPOINT_FIELD_N

enum step { POST_AND_COMPLETE, POST, COMPLETE };

struct mpi {
    struct tf_mpi_pairing pairing;
    struct tf_mpi_totals totals;
    uint64_t requests;
};

static void prepare(struct tf_flush *flush, void *state)
{
    struct mpi *mpi = state;
    if (flush->job.uses_mpi)
        tf_pairing_run(&mpi->pairing, flush);
    /* The two threads of a cross-thread request are written one after the other, with one id. */
    struct tf_record *requests = (struct tf_record *)mpi->pairing.cross_thread.data;
    for (size_t i = 0; i < mpi->pairing.cross_thread.size / sizeof *requests; i++)
        requests[i].fields[REQUEST_ID] = ++mpi->requests;
}

static void begin_location(struct tf_event_writer *writer, void *state)
{
    const struct mpi *mpi = state;
    const struct tf_record *requests = (const struct tf_record *)mpi->pairing.cross_thread.data;
    for (size_t i = 0; i < mpi->pairing.cross_thread.size / sizeof *requests; i++) {
        const struct tf_record *request = &requests[i];
        if (request->fields[TF_ENDPOINT_POSTER] == writer->location->index + 1)
            tf_write_later(writer, request, request->end - request->span, POST);
        if (request->fields[TF_ENDPOINT_COMPLETER] == writer->location->index + 1)
            tf_write_later(writer, request, request->end, COMPLETE);
    }
}

static bool accepts(void *state, struct tf_record_place place)
{
    return tf_is_paired(&((const struct mpi *)state)->pairing, place);
}

/* One call may post or complete several messages of one channel, and readers pair them by order. */
static uint64_t order(const struct tf_record *record, unsigned step)
{
    (void)step;
    return record->fields[TF_ENDPOINT_NUMBER];
}

static void write_post(struct tf_event_writer *writer, const struct tf_record *endpoint,
                       OTF2_CommRef comm, bool has_request)
{
    const uint64_t *field = endpoint->fields;
    uint32_t peer = (uint32_t)field[TF_ENDPOINT_PEER], tag = (uint32_t)field[TF_ENDPOINT_TAG];
    if (endpoint->kind == TF_KIND_SEND && has_request)
        TF_EVENT(writer, MpiIsend, peer, comm, tag, field[TF_ENDPOINT_BYTES], field[REQUEST_ID]);
    else if (endpoint->kind == TF_KIND_SEND)
        TF_EVENT(writer, MpiSend, peer, comm, tag, field[TF_ENDPOINT_BYTES]);
    else if (endpoint->kind == TF_KIND_COLLECTIVE && has_request)
        TF_EVENT(writer, NonBlockingCollectiveRequest, field[REQUEST_ID]);
    else if (endpoint->kind == TF_KIND_COLLECTIVE)
        TF_EVENT(writer, MpiCollectiveBegin);
    else if (has_request)
        TF_EVENT(writer, MpiIrecvRequest, field[REQUEST_ID]);
}

static void complete_collective(struct tf_event_writer *writer, const uint64_t *field,
                                const struct tf_comm *comm, bool has_request)
{
#define OPERATION(id) OTF2_COLLECTIVE_OP_##id,
    static const OTF2_CollectiveOp operations[] = {TF_MPI_OPERATIONS(OPERATION)};
    OTF2_CollectiveOp operation = operations[field[TF_ENDPOINT_TAG] % TF_MPI_OP_N];
    uint64_t stored = field[TF_ENDPOINT_PEER];
    uint32_t root = !tf_mpi_has_root(field[TF_ENDPOINT_TAG]) ? OTF2_COLLECTIVE_ROOT_NONE
                    : stored == TF_ROOT_SELF                 ? OTF2_COLLECTIVE_ROOT_SELF
                    : stored == TF_ROOT_IN_OWN_GROUP         ? OTF2_COLLECTIVE_ROOT_THIS_GROUP
                                                             : (uint32_t)stored - TF_ROOT_RANK;
    struct tf_volume volume = tf_collective_volume(comm, field);
    if (has_request)
        TF_EVENT(writer, NonBlockingCollectiveComplete, operation, comm->archive, root, volume.sent,
                 volume.received, field[REQUEST_ID]);
    else
        TF_EVENT(writer, MpiCollectiveEnd, operation, comm->archive, root, volume.sent,
                 volume.received);
}

static void write_completion(struct tf_event_writer *writer, const struct tf_record *endpoint,
                             const struct tf_comm *comm, bool has_request)
{
    const uint64_t *field = endpoint->fields;
    uint32_t peer = (uint32_t)field[TF_ENDPOINT_PEER], tag = (uint32_t)field[TF_ENDPOINT_TAG];
    if (endpoint->kind == TF_KIND_COLLECTIVE)
        complete_collective(writer, field, comm, has_request);
    else if (endpoint->kind == TF_KIND_RECEIVE && has_request)
        TF_EVENT(writer, MpiIrecv, peer, comm->archive, tag, field[TF_ENDPOINT_BYTES],
                 field[REQUEST_ID]);
    else if (endpoint->kind == TF_KIND_RECEIVE)
        TF_EVENT(writer, MpiRecv, peer, comm->archive, tag, field[TF_ENDPOINT_BYTES]);
    else if (endpoint->kind == TF_KIND_SEND && has_request)
        TF_EVENT(writer, MpiIsendComplete, field[REQUEST_ID]);
    else if (has_request)
        TF_EVENT(writer, MpiRequestCancelled, field[REQUEST_ID]);
}

static void write_endpoint(struct tf_event_writer *writer, void *state,
                           const struct tf_record *record, unsigned step)
{
    struct mpi *mpi = state;
    uint64_t flags = record->fields[TF_ENDPOINT_FLAGS];
    const struct tf_comm *comm =
        tf_comms_find(&mpi->pairing.comms, record->fields[TF_ENDPOINT_COMM]);
    if (!comm)
        return;
    bool has_request = (flags & TF_ENDPOINT_REQUEST) && !tf_post_is_lost(writer->flush, record);
    struct tf_record endpoint = *record;
    if (step == POST_AND_COMPLETE && has_request)
        endpoint.fields[REQUEST_ID] = ++mpi->requests;
    if (step != COMPLETE)
        write_post(writer, &endpoint, comm->archive, has_request);
    if (step == POST_AND_COMPLETE && endpoint.span)
        tf_write_later(writer, &endpoint, endpoint.end, COMPLETE);
    else if (step != POST)
        write_completion(writer, &endpoint, comm, has_request);
}

static void gather(struct tf_flush *flush, void *state)
{
    struct mpi *mpi = state;
    if (flush->job.uses_mpi)
        tf_mpi_totals_gather(&mpi->totals, &mpi->pairing);
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct mpi *mpi = state;
    if (flush->job.uses_mpi)
        tf_comms_define(&mpi->pairing.comms, flush, which);
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)index;
    const struct mpi *mpi = state;
    if (flush->job.uses_mpi)
        tf_mpi_totals_write(&mpi->totals, json, place);
}

static void release(void *state)
{
    struct mpi *mpi = state;
    tf_pairing_free(&mpi->pairing);
    tf_bytes_free(&mpi->totals.peers);
}

const struct tf_flush_part tf_mpi_flush_part = {
    .state_size = sizeof(struct mpi),
    .kinds = 1U << TF_KIND_SEND | 1U << TF_KIND_RECEIVE | 1U << TF_KIND_COLLECTIVE |
             1U << TF_KIND_CANCELLED,
    .prepare = prepare,
    .begin_location = begin_location,
    .accepts = accepts,
    .order = order,
    .write = write_endpoint,
    .gather = gather,
    .define = define,
    .add_json = add_json,
    .release = release,
};
