/* MPI in the output: the events of messages and collectives, communicators, and totals. */
#include "flush/otf2/events.h"
#include "flush/parts/mpi/pairing.h"
#include "flush/parts/mpi/totals.h"
#include "flush/parts/mpi/volume.h"

/* A field of the copies that are made here. */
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
}

static void begin_location(struct tf_event_writer *writer, void *state)
{
    struct mpi *mpi = state;
    tf_pairing_mark(&mpi->pairing);
    struct tf_record *strays = (struct tf_record *)mpi->pairing.strays.data;
    for (size_t i = 0; i < mpi->pairing.strays.size / sizeof *strays; i++) {
        struct tf_record *end = &strays[i];
        if (end->count <= REQUEST_ID) {
            end->count = REQUEST_ID + 1;
            end->fields[REQUEST_ID] = ++mpi->requests;
        }
        if (end->fields[TF_ENDPOINT_POSTER] == writer->location->index + 1)
            tf_write_later(writer, end, end->end - end->span, POST);
        if (end->fields[TF_ENDPOINT_COMPLETER] == writer->location->index + 1)
            tf_write_later(writer, end, end->end, COMPLETE);
    }
}

/* One call may post or complete several messages of one channel. */
static uint64_t order(const struct tf_record *record, unsigned step)
{
    (void)step;
    return record->fields[TF_ENDPOINT_NUMBER];
}

static void write_post(struct tf_event_writer *writer, const struct tf_record *end,
                       OTF2_CommRef comm, bool has_request)
{
    const uint64_t *field = end->fields;
    uint32_t peer = (uint32_t)field[TF_ENDPOINT_PEER], tag = (uint32_t)field[TF_ENDPOINT_TAG];
    if (end->kind == TF_KIND_SEND && has_request)
        TF_EVENT(writer, MpiIsend, peer, comm, tag, field[TF_ENDPOINT_BYTES], field[REQUEST_ID]);
    else if (end->kind == TF_KIND_SEND)
        TF_EVENT(writer, MpiSend, peer, comm, tag, field[TF_ENDPOINT_BYTES]);
    else if (end->kind == TF_KIND_COLLECTIVE && has_request)
        TF_EVENT(writer, NonBlockingCollectiveRequest, field[REQUEST_ID]);
    else if (end->kind == TF_KIND_COLLECTIVE)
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

static void write_completion(struct tf_event_writer *writer, const struct tf_record *end,
                             const struct tf_comm *comm, bool has_request)
{
    const uint64_t *field = end->fields;
    uint32_t peer = (uint32_t)field[TF_ENDPOINT_PEER], tag = (uint32_t)field[TF_ENDPOINT_TAG];
    if (end->kind == TF_KIND_COLLECTIVE)
        complete_collective(writer, field, comm, has_request);
    else if (end->kind == TF_KIND_RECEIVE && has_request)
        TF_EVENT(writer, MpiIrecv, peer, comm->archive, tag, field[TF_ENDPOINT_BYTES],
                 field[REQUEST_ID]);
    else if (end->kind == TF_KIND_RECEIVE)
        TF_EVENT(writer, MpiRecv, peer, comm->archive, tag, field[TF_ENDPOINT_BYTES]);
    else if (end->kind == TF_KIND_SEND && has_request)
        TF_EVENT(writer, MpiIsendComplete, field[REQUEST_ID]);
    else if (has_request)
        TF_EVENT(writer, MpiRequestCancelled, field[REQUEST_ID]);
}

static void write_end(struct tf_event_writer *writer, void *state, const struct tf_record *record,
                      unsigned step)
{
    struct mpi *mpi = state;
    uint64_t flags = record->fields[TF_ENDPOINT_FLAGS];
    const struct tf_comm *comm =
        flags & TF_ENDPOINT_PAIRED
            ? tf_comms_find(&mpi->pairing.comms, record->fields[TF_ENDPOINT_COMM])
            : NULL;
    if (!comm)
        return;
    bool has_request = (flags & TF_ENDPOINT_REQUEST) && !tf_post_is_lost(writer->flush, record);
    struct tf_record end = *record;
    if (step == POST_AND_COMPLETE && has_request)
        end.fields[REQUEST_ID] = ++mpi->requests;
    if (step != COMPLETE)
        write_post(writer, &end, comm->archive, has_request);
    if (step == POST_AND_COMPLETE && end.span)
        tf_write_later(writer, &end, end.end, COMPLETE);
    else if (step != POST)
        write_completion(writer, &end, comm, has_request);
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
    .order = order,
    .write = write_end,
    .gather = gather,
    .define = define,
    .add_json = add_json,
    .release = release,
};
