#include "flush/parts/mpi/pairing.h"

#include <stdlib.h>
#include <string.h>

#include "flush/job/clock.h"
#include "flush/parts/mpi/rendezvous.h"
#include "image/decode.h"

#define MAX_STRAYS 16384U

struct end {
    struct tf_record record;
    uint64_t ordinal;
    unsigned band;
    unsigned thread;
    const uint8_t *bytes; /* where it starts in the image */
};

typedef void visitor(struct tf_mpi_pairing *pairing, const struct end *end, void *context);

/* Without checksums, a second ticket shows whether the members had made as many communicators. */
static bool has_second_ticket(const struct tf_mpi_pairing *pairing, const struct end *end)
{
    return !pairing->members.has_checksums && pairing->channels.counts &&
           end->record.kind == TF_KIND_COLLECTIVE && !end->record.fields[TF_ENDPOINT_PERSISTENT];
}

/* Visits the records that are no calls, in the same order each time. */
static void scan(struct tf_mpi_pairing *pairing, visitor *visit, void *context)
{
    struct tf_flush *flush = pairing->flush;
    struct tf_image *image = &flush->image;
    struct end end = {0};
    struct tf_record *record = &end.record;
    for (uint32_t i = 0; i < image->header.bins_used; i++) {
        const struct tf_bin *bin = tf_image_bin(image, i);
        unsigned row = bin->partition / TF_BANDS;
        if ((row != TF_STREAM_MESSAGE && row != TF_STREAM_COLLECTIVE) ||
            !tf_image_bin_is_kept(image, bin, &flush->cut) || !tf_location_of(flush, bin->thread))
            continue;
        end.band = bin->partition % TF_BANDS;
        end.thread = bin->thread;
        struct tf_cursor cursor = tf_cursor_of(image, bin);
        while (end.bytes = cursor.at, tf_decode(image, &cursor, record)) {
            if (record->kind < TF_KIND_SEND || record->kind > TF_KIND_COMMUNICATOR ||
                !record->count)
                continue;
            for (unsigned field = record->count; field < TF_ENDPOINT_FIELD_N; field++)
                record->fields[field] = 0;
            visit(pairing, &end, context);
            end.ordinal += 1U + has_second_ticket(pairing, &end);
        }
    }
}

static bool is_stray(const struct tf_record *end)
{
    return end->fields[TF_ENDPOINT_POSTER] || end->fields[TF_ENDPOINT_COMPLETER];
}

struct census {
    uint64_t definitions;
    uint64_t strays[TF_BANDS];
};

static void take_census(struct tf_mpi_pairing *pairing, const struct end *end, void *context)
{
    struct census *census = context;
    pairing->count += 1U + has_second_ticket(pairing, end);
    census->definitions += end->record.kind == TF_KIND_COMMUNICATOR;
    census->strays[end->band] += is_stray(&end->record);
}

static void add_definition(struct tf_mpi_pairing *pairing, const struct end *end, void *context)
{
    (void)context;
    if (end->record.kind == TF_KIND_COMMUNICATOR)
        tf_comms_add(&pairing->comms, pairing->flush, &end->record);
}

bool tf_post_is_lost(const struct tf_flush *flush, const struct tf_record *end)
{
    return (end->fields[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_DEFERRED) &&
           flush->cut.stream_band[TF_STREAM_MESSAGE];
}

static bool has_thread(const struct tf_flush *flush, uint64_t field)
{
    return !field || (field <= TF_MAX_THREADS && tf_location_of(flush, (uint32_t)field - 1));
}

/* Its communicator, if the end can be written as far as this rank knows. */
static struct tf_comm *comm_if_writable(struct tf_mpi_pairing *pairing, const struct end *end)
{
    const struct tf_flush *flush = pairing->flush;
    const struct tf_record *record = &end->record;
    const uint64_t *field = record->fields;
    if (record->kind == TF_KIND_COMMUNICATOR ||
        !tf_record_counts(flush, record->end - record->span, record->end))
        return NULL;
    if (is_stray(record) &&
        (end->band < pairing->lowest_stray_band || !has_thread(flush, field[TF_ENDPOINT_POSTER]) ||
         !has_thread(flush, field[TF_ENDPOINT_COMPLETER])))
        return NULL;
    /* Without their posts, readers take receives in the order of the calls that complete them. */
    if (tf_post_is_lost(flush, record) &&
        ((field[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_OVERTOOK) || is_stray(record)))
        return NULL;

    struct tf_comm *comm = tf_comms_find(&pairing->comms, field[TF_ENDPOINT_COMM]);
    bool is_collective = record->kind == TF_KIND_COLLECTIVE;
    if (!comm ||
        field[TF_ENDPOINT_PEER] >= comm->peers->size + (is_collective ? TF_ROOT_RANK : 0) ||
        field[TF_ENDPOINT_TAG] >= (is_collective ? TF_MPI_OP_N : UINT32_MAX))
        return NULL;
    return comm;
}

static bool leads(const struct tf_flush *flush, const struct tf_comm *comm)
{
    uint32_t own = comm->group->runs->first;
    return own == flush->tree.rank && own <= comm->peers->runs->first;
}

static uint32_t members_of(const struct tf_comm *comm)
{
    return comm->group->size + (comm->peers != comm->group ? comm->peers->size : 0);
}

static uint32_t ticket_time(const struct tf_mpi_pairing *pairing, uint64_t ticks,
                            uint64_t margin_ns)
{
    uint64_t time = (tf_job_ns(pairing->flush, ticks) + margin_ns) / pairing->time_unit_ns;
    return time < UINT32_MAX ? (uint32_t)time : UINT32_MAX;
}

/* An end that `gives` begins before any that `needs` it is over. */
static void set_times(const struct tf_mpi_pairing *pairing, struct tf_ticket *ticket,
                      const struct tf_record *end, uint32_t peer, bool gives, bool needs)
{
    bool checks = pairing->channels.counts;
    ticket->from = checks && gives ? ticket_time(pairing, end->end - end->span, 0) : 0;
    ticket->to = checks && needs
                     ? ticket_time(pairing, end->end,
                                   tf_clock_margin_ns(&pairing->channels, pairing->flush, peer))
                     : UINT32_MAX;
}

static struct tf_ticket message_ticket(const struct tf_mpi_pairing *pairing,
                                       const struct tf_comm *comm, const struct tf_record *end)
{
    const uint64_t *field = end->fields;
    uint64_t self = pairing->flush->tree.rank, peer = tf_peer_of(comm, end);
    bool sends = end->kind == TF_KIND_SEND;
    uint64_t key = tf_mpi_hash(comm->id, field[TF_ENDPOINT_NUMBER]);
    key = tf_mpi_hash(key, sends ? self << 32 | peer : peer << 32 | self);
    struct tf_ticket ticket = {
        .key = tf_mpi_hash(key, field[TF_ENDPOINT_CHECKSUM] << 32 | field[TF_ENDPOINT_TAG]),
        .share = sends ? 1 : -1,
        .terms = field[TF_ENDPOINT_BYTES]};
    set_times(pairing, &ticket, end, (uint32_t)peer, sends, !sends);
    return ticket;
}

/* Whether each member that receives data needs that of each member that sends some. */
static bool needs_all_senders(uint64_t operation)
{
    return tf_mpi_has_root(operation) || operation == TF_MPI_OP_ALLGATHER ||
           operation == TF_MPI_OP_ALLGATHERV || operation == TF_MPI_OP_ALLTOALL ||
           operation == TF_MPI_OP_ALLREDUCE || operation == TF_MPI_OP_REDUCE_SCATTER ||
           operation == TF_MPI_OP_REDUCE_SCATTER_BLOCK;
}

static struct tf_ticket collective_ticket(const struct tf_mpi_pairing *pairing,
                                          const struct tf_comm *comm, const struct tf_record *end)
{
    const uint64_t *field = end->fields;
    uint64_t operation = field[TF_ENDPOINT_TAG];
    uint64_t key = tf_mpi_hash(comm->id, field[TF_ENDPOINT_NUMBER]);
    struct tf_ticket ticket = {
        .key = tf_mpi_hash(~key, field[TF_ENDPOINT_PERSISTENT] << 32 | field[TF_ENDPOINT_STARTS]),
        .share = leads(pairing->flush, comm) ? 1 - (int64_t)(members_of(comm) & 0x3fffff) : 1,
        .terms = operation << 8 | (field[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_REQUEST),
        .to = UINT32_MAX};
    if (comm->peers != comm->group)
        return ticket;
    ticket.terms =
        tf_mpi_hash(ticket.terms, operation == TF_MPI_OP_ALLREDUCE ? field[TF_ENDPOINT_BYTES]
                                                                   : field[TF_ENDPOINT_PEER]);
    bool barrier = operation == TF_MPI_OP_BARRIER, ordered = needs_all_senders(operation);
    set_times(pairing, &ticket, end, TF_MPI_ANY_PEER,
              barrier || (ordered && field[TF_ENDPOINT_BYTES]),
              barrier || (ordered && field[TF_ENDPOINT_CHECKSUM]));
    return ticket;
}

struct taker {
    tf_take_ticket *take;
    void *context;
};

static void issue_ticket(struct tf_mpi_pairing *pairing, const struct end *end, void *context)
{
    const struct taker *taker = context;
    const struct tf_record *record = &end->record;
    const struct tf_comm *comm = comm_if_writable(pairing, end);
    if (!comm || record->kind == TF_KIND_CANCELLED)
        return;
    struct tf_ticket ticket = record->kind == TF_KIND_COLLECTIVE
                                  ? collective_ticket(pairing, comm, record)
                                  : message_ticket(pairing, comm, record);
    ticket.ordinal = end->ordinal & 0xffffffffff;
    taker->take(taker->context, ticket);
    if (has_second_ticket(pairing, end))
        taker->take(taker->context, (struct tf_ticket){.key = tf_mpi_hash(ticket.key, ticket.terms),
                                                       .ordinal = (end->ordinal + 1) & 0xffffffffff,
                                                       .share = 1,
                                                       .terms = record->fields[TF_ENDPOINT_FLAGS] >>
                                                                TF_ENDPOINT_CHILDREN_SHIFT});
}

static void each_ticket(void *pairing, tf_take_ticket *take, void *context)
{
    scan(pairing, issue_ticket, &(struct taker){take, context});
    tf_release_image(((struct tf_mpi_pairing *)pairing)->flush);
}

static bool has_conflict(const struct tf_mpi_pairing *pairing, uint64_t ordinal)
{
    return ordinal < pairing->count && tf_has_conflict(pairing->met, ordinal);
}

static void look_for_slip(struct tf_mpi_pairing *pairing, const struct end *end, void *context)
{
    (void)context;
    const struct tf_comm *comm = comm_if_writable(pairing, end);
    if (!comm || (pairing->members.has_checksums && tf_id_has_slipped(&pairing->members, comm)))
        return;
    bool conflict = has_conflict(pairing, end->ordinal);
    if (end->record.kind == TF_KIND_RECEIVE)
        tf_channels_judge_receive(&pairing->channels, pairing->flush, comm, &end->record, conflict);
    else if (end->record.kind == TF_KIND_COLLECTIVE && conflict)
        tf_members_note_collectives(&pairing->members, comm);
    else if (has_second_ticket(pairing, end) && has_conflict(pairing, end->ordinal + 1))
        tf_members_note_children(&pairing->members, comm);
}

/* Collective. */
static void find_slips(struct tf_mpi_pairing *pairing)
{
    bool judges = pairing->met && pairing->channels.counts, worth = pairing->channels.awaits_sends;
    for (uint64_t ordinal = 0; judges && !worth && ordinal < pairing->count; ordinal++)
        worth = has_conflict(pairing, ordinal);
    if (judges && worth)
        scan(pairing, look_for_slip, NULL);
    tf_release_image(pairing->flush);
    tf_channels_agree(&pairing->channels, pairing->flush);
    tf_members_agree(&pairing->members, pairing->flush);
}

/* For an end that can be written. */
static bool is_paired(const struct tf_mpi_pairing *pairing, const struct tf_comm *comm,
                      const struct end *end)
{
    if (end->record.kind == TF_KIND_CANCELLED)
        return true;
    if (end->ordinal >= pairing->count || !tf_has_met(pairing->met, end->ordinal) ||
        tf_id_has_slipped(&pairing->members, comm))
        return false;
    return end->record.kind == TF_KIND_COLLECTIVE
               ? !tf_collectives_have_slipped(&pairing->members, comm)
               : !tf_channel_has_slipped(&pairing->channels, comm, &end->record);
}

static void note_use(struct tf_mpi_pairing *pairing, const struct end *end, void *context)
{
    (void)context;
    struct tf_comm *comm = comm_if_writable(pairing, end);
    unsigned kind = end->record.kind;
    if (!comm || kind == TF_KIND_CANCELLED)
        return;
    bool led = kind == TF_KIND_COLLECTIVE && leads(pairing->flush, comm);
    pairing->offered.sends += kind == TF_KIND_SEND;
    pairing->offered.receives += kind == TF_KIND_RECEIVE;
    pairing->offered.led += led;
    if (kind == TF_KIND_COLLECTIVE)
        pairing->offered.shares += 1 - (uint64_t)led * members_of(comm);
    if (!is_paired(pairing, comm, end))
        return;
    comm->used = true;
    pairing->messages += kind == TF_KIND_SEND;
    pairing->collectives += led;
}

static void limit_strays(struct tf_mpi_pairing *pairing, const struct census *census)
{
    uint64_t strays = 0;
    for (unsigned band = TF_BANDS; band-- && !pairing->lowest_stray_band;)
        if ((strays += census->strays[band]) > MAX_STRAYS)
            pairing->lowest_stray_band = band + 1;
    if (pairing->lowest_stray_band)
        tf_flush_warn(pairing->flush,
                      "of the MPI requests that one thread posted and another completed, only a "
                      "sample has arrows: the limit is %u a rank",
                      MAX_STRAYS);
}

void tf_pairing_run(struct tf_mpi_pairing *pairing, struct tf_flush *flush)
{
    pairing->flush = flush;
    pairing->time_unit_ns = (flush->job.end_ns - flush->job.start_ns) / UINT32_MAX + 1;
    tf_channels_compare(&pairing->channels, flush);
    tf_members_compare(&pairing->members, flush, pairing->channels.counts);
    struct census census = {0};
    scan(pairing, take_census, &census);
    limit_strays(pairing, &census);
    tf_comms_start(&pairing->comms, flush, census.definitions);
    if (census.definitions)
        scan(pairing, add_definition, NULL);
    tf_release_image(flush);

    pairing->met =
        tf_rendezvous(&(struct tf_rendezvous){flush, pairing->count, each_ticket, pairing});
    find_slips(pairing);
    if (pairing->met)
        scan(pairing, note_use, NULL);
    tf_release_image(flush);
    tf_comms_unify(&pairing->comms, flush);
}

/* The first field follows the kind, two numbers and the count of fields. */
static uint8_t *flags_of(const struct end *end)
{
    const uint8_t *at = end->bytes + 1;
    for (unsigned numbers = 0; numbers < 3; at++)
        numbers += *at < 0x80;
    return (uint8_t *)at;
}

static void mark(struct tf_mpi_pairing *pairing, const struct end *end, void *context)
{
    (void)context;
    if (end->record.kind == TF_KIND_COMMUNICATOR)
        return;
    const struct tf_comm *comm = comm_if_writable(pairing, end);
    bool paired = comm && is_paired(pairing, comm, end), stray = is_stray(&end->record);
    uint8_t *flags = flags_of(end);
    *flags =
        (uint8_t)((*flags & ~TF_ENDPOINT_PAIRED) | (paired && !stray ? TF_ENDPOINT_PAIRED : 0));
    if (!paired || !stray)
        return;
    struct tf_record copy = end->record;
    copy.fields[TF_ENDPOINT_FLAGS] |= TF_ENDPOINT_PAIRED;
    for (unsigned field = TF_ENDPOINT_POSTER; field <= TF_ENDPOINT_COMPLETER; field++)
        copy.fields[field] = copy.fields[field] ? copy.fields[field] : end->thread + 1;
    if (!tf_bytes_add(&pairing->strays, &copy, sizeof copy))
        tf_flush_fail(pairing->flush, "out of memory");
}

void tf_pairing_mark(struct tf_mpi_pairing *pairing)
{
    if (pairing->met)
        scan(pairing, mark, NULL);
    free(pairing->met);
    pairing->met = NULL;
}

void tf_pairing_free(struct tf_mpi_pairing *pairing)
{
    tf_comms_free(&pairing->comms);
    tf_channels_free(&pairing->channels);
    tf_bytes_free(&pairing->strays);
    free(pairing->met);
}
