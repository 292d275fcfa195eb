#include "flush/parts/mpi/pairing.h"

#include <stdlib.h>

#include "base/assert.h"
#include "base/sorted.h"
#include "flush/job/clock.h"
#include "flush/parts/mpi/fused.h"
#include "flush/parts/mpi/rendezvous.h"
#include "flush/state/scan.h"

#define ROWS (1U << TF_STREAM_MESSAGE | 1U << TF_STREAM_COLLECTIVE)
#define MAX_CROSS_THREAD 16384U
#define NUMBER_MASK 0xffffffffffU

/* Packed, since there can be one for each bin. */
struct __attribute__((packed)) incomplete_bin {
    uint32_t bin;
    uint64_t first; /* the number of its first record */
};

/* Unfiltered, so that the numbers in a bin follow tf_record_place.nth. */
static struct tf_scan start_scan(const struct tf_mpi_pairing *pairing)
{
    return (struct tf_scan){.flush = pairing->flush, .rows = ROWS, .unfiltered = true};
}

/* A scan that takes fused records apart. */
struct endpoints {
    struct tf_scan scan;
    const struct tf_record *record; /* not always an endpoint */
    uint64_t number;
    uint64_t scanned;
    bool second_is_next;
    struct tf_record unfused;
};

static bool has_second_endpoint(const struct tf_record *record)
{
    return record->kind == TF_KIND_FUSED && tf_fused_has(record, TF_FUSED_SECOND);
}

static bool next_endpoint(const struct tf_mpi_pairing *pairing, struct endpoints *at)
{
    const struct tf_record *stored = &at->scan.record;
    enum tf_fused_field which = at->second_is_next ? TF_FUSED_SECOND : TF_FUSED_FIRST;
    if (which == TF_FUSED_FIRST && !tf_scan_next(&at->scan))
        return false;
    at->number = which == TF_FUSED_FIRST ? at->scanned++ : at->number + pairing->count;
    at->second_is_next = which == TF_FUSED_FIRST && has_second_endpoint(stored);
    at->record = stored;
    if (stored->kind == TF_KIND_FUSED && tf_fused_has(stored, which)) {
        tf_fused_endpoint(stored, which, &at->unfused);
        at->record = &at->unfused;
    }
    return true;
}

static bool is_endpoint(const struct tf_record *record)
{
    return record->kind >= TF_KIND_SEND && record->kind <= TF_KIND_CANCELLED;
}

static bool is_definition(const struct tf_record *record)
{
    return record->kind == TF_KIND_COMMUNICATOR && record->count;
}

static bool is_cross_thread(const struct tf_record *endpoint)
{
    return endpoint->fields[TF_ENDPOINT_POSTER] || endpoint->fields[TF_ENDPOINT_COMPLETER];
}

/* Without checksums, a collective has a second key, which conflicts unless its members had made as
 * many communicators. */
static bool has_second_key(const struct tf_mpi_pairing *pairing, const struct tf_record *record)
{
    return !pairing->members.has_checksums && pairing->channels.counts &&
           record->kind == TF_KIND_COLLECTIVE && !record->fields[TF_ENDPOINT_PERSISTENT];
}

static void limit_cross_thread(struct tf_mpi_pairing *pairing, const uint64_t by_band[TF_BANDS])
{
    uint64_t count = 0;
    for (unsigned band = TF_BANDS; band-- && !pairing->lowest_cross_thread_band;)
        if ((count += by_band[band]) > MAX_CROSS_THREAD)
            pairing->lowest_cross_thread_band = band + 1;
    if (pairing->lowest_cross_thread_band)
        tf_flush_warn(pairing->flush,
                      "of the MPI requests that one thread posted and another completed, only a "
                      "sample has arrows: the limit is %u a rank",
                      MAX_CROSS_THREAD);
}

/* The first scan. Returns how many second keys there may be. */
static uint64_t survey(struct tf_mpi_pairing *pairing)
{
    struct tf_flush *flush = pairing->flush;
    uint64_t second_keys = 0, definitions = 0, cross_thread[TF_BANDS] = {0};
    tf_comms_start(&pairing->comms, flush);
    for (struct tf_scan scan = start_scan(pairing); tf_scan_next(&scan); pairing->count++) {
        second_keys += has_second_key(pairing, &scan.record) || has_second_endpoint(&scan.record);
        cross_thread[scan.band] +=
            scan.counts && is_endpoint(&scan.record) && is_cross_thread(&scan.record);
        if (is_definition(&scan.record) && ++definitions <= TF_MAX_COMM_RECORDS)
            tf_comms_add(&pairing->comms, flush, &scan.record);
    }
    limit_cross_thread(pairing, cross_thread);
    if (definitions > TF_MAX_COMM_RECORDS) {
        tf_comms_sample(&pairing->comms, flush, definitions);
        for (struct tf_scan scan = start_scan(pairing); tf_scan_next(&scan);)
            if (is_definition(&scan.record))
                tf_comms_add(&pairing->comms, flush, &scan.record);
    }
    return second_keys;
}

bool tf_post_is_lost(const struct tf_flush *flush, const struct tf_record *endpoint)
{
    return (endpoint->fields[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_DEFERRED) &&
           flush->selection.cut.stream_band[TF_STREAM_MESSAGE];
}

/* `field` is TF_ENDPOINT_POSTER or TF_ENDPOINT_COMPLETER. */
static bool has_thread(const struct tf_flush *flush, uint64_t field)
{
    return !field || (field <= TF_MAX_THREADS && tf_location_of(flush, (uint32_t)field - 1));
}

/* Its communicator, if the record is an endpoint that can be written as far as this rank knows. */
static struct tf_comm *comm_if_writable(struct tf_mpi_pairing *pairing, const struct endpoints *at)
{
    const struct tf_flush *flush = pairing->flush;
    const struct tf_record *record = at->record;
    const uint64_t *field = record->fields;
    if (!is_endpoint(record) || !record->count || !at->scan.counts)
        return NULL;
    if (is_cross_thread(record) && (at->scan.band < pairing->lowest_cross_thread_band ||
                                    !has_thread(flush, field[TF_ENDPOINT_POSTER]) ||
                                    !has_thread(flush, field[TF_ENDPOINT_COMPLETER])))
        return NULL;
    /* Without their posts, readers take receives in the order of the calls that complete them. */
    if (tf_post_is_lost(flush, record) &&
        ((field[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_OVERTOOK) || is_cross_thread(record)))
        return NULL;

    struct tf_comm *comm = tf_comms_find(&pairing->comms, field[TF_ENDPOINT_COMM]);
    bool is_collective = record->kind == TF_KIND_COLLECTIVE;
    if (!comm ||
        field[TF_ENDPOINT_PEER] >= comm->peers->size + (is_collective ? TF_ROOT_RANK : 0) ||
        field[TF_ENDPOINT_TAG] >= (is_collective ? TF_MPI_OP_N : UINT32_MAX))
        return NULL;
    return comm;
}

/* One member of a communicator leads its collectives: its share balances those of all others. */
static bool leads(const struct tf_flush *flush, const struct tf_comm *comm)
{
    uint32_t own = comm->group->runs->first;
    return own == flush->tree.rank && own <= comm->peers->runs->first;
}

static uint32_t members_of(const struct tf_comm *comm)
{
    return comm->group->size + (tf_is_inter(comm) ? comm->peers->size : 0);
}

static uint32_t key_time(const struct tf_mpi_pairing *pairing, uint64_t ticks, uint64_t margin_ns)
{
    uint64_t time = (tf_job_ns(pairing->flush, ticks) + margin_ns) / pairing->time_unit_ns;
    return time < UINT32_MAX ? (uint32_t)time : UINT32_MAX;
}

/* Causality: an endpoint that `gives` data begins before any that `needs` the data is over. */
static void set_times(const struct tf_mpi_pairing *pairing, struct tf_match_key *key,
                      const struct tf_record *endpoint, uint32_t peer, bool gives, bool needs)
{
    bool checks = pairing->channels.counts;
    key->from = checks && gives ? key_time(pairing, endpoint->end - endpoint->span, 0) : 0;
    key->to = checks && needs
                  ? key_time(pairing, endpoint->end,
                             tf_clock_margin_ns(&pairing->channels, pairing->flush, peer))
                  : UINT32_MAX;
}

static struct tf_match_key message_key(const struct tf_mpi_pairing *pairing,
                                       const struct tf_comm *comm, const struct tf_record *endpoint)
{
    const uint64_t *field = endpoint->fields;
    uint64_t self = pairing->flush->tree.rank, peer = tf_peer_of(comm, endpoint);
    bool sends = endpoint->kind == TF_KIND_SEND;
    uint64_t hash = tf_mpi_hash(comm->id, field[TF_ENDPOINT_NUMBER]);
    hash = tf_mpi_hash(hash, sends ? self << 32 | peer : peer << 32 | self);
    struct tf_match_key key = {
        .hash = tf_mpi_hash(hash, field[TF_ENDPOINT_CHECKSUM] << 32 | field[TF_ENDPOINT_TAG]),
        .share = sends ? 1 : -1,
        .terms = field[TF_ENDPOINT_BYTES]};
    set_times(pairing, &key, endpoint, (uint32_t)peer, sends, !sends);
    return key;
}

/* Whether each member that receives data needs that of each member that sends some. */
static bool needs_all_senders(uint64_t operation)
{
    return tf_mpi_has_root(operation) || operation == TF_MPI_OP_ALLGATHER ||
           operation == TF_MPI_OP_ALLGATHERV || operation == TF_MPI_OP_ALLTOALL ||
           operation == TF_MPI_OP_ALLREDUCE || operation == TF_MPI_OP_REDUCE_SCATTER ||
           operation == TF_MPI_OP_REDUCE_SCATTER_BLOCK;
}

static struct tf_match_key collective_key(const struct tf_mpi_pairing *pairing,
                                          const struct tf_comm *comm,
                                          const struct tf_record *endpoint)
{
    const uint64_t *field = endpoint->fields;
    uint64_t operation = field[TF_ENDPOINT_TAG];
    uint64_t hash = tf_mpi_hash(comm->id, field[TF_ENDPOINT_NUMBER]);
    struct tf_match_key key = {
        .hash = tf_mpi_hash(~hash, field[TF_ENDPOINT_PERSISTENT] << 32 | field[TF_ENDPOINT_STARTS]),
        .share = leads(pairing->flush, comm) ? 1 - (int64_t)(members_of(comm) & 0x3fffff) : 1,
        .terms = operation << 8 | (field[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_REQUEST),
        .to = UINT32_MAX};
    if (tf_is_inter(comm))
        return key;
    key.terms = tf_mpi_hash(key.terms, operation == TF_MPI_OP_ALLREDUCE ? field[TF_ENDPOINT_BYTES]
                                                                        : field[TF_ENDPOINT_PEER]);
    bool barrier = operation == TF_MPI_OP_BARRIER, ordered = needs_all_senders(operation);
    set_times(pairing, &key, endpoint, TF_MPI_ANY_PEER,
              barrier || (ordered && field[TF_ENDPOINT_BYTES]),
              barrier || (ordered && field[TF_ENDPOINT_CHECKSUM]));
    return key;
}

/* The second scan. */
static void each_key(void *context, tf_take_key *take, void *taker)
{
    struct tf_mpi_pairing *pairing = context;
    for (struct endpoints at = {.scan = start_scan(pairing)}; next_endpoint(pairing, &at);) {
        const struct tf_record *record = at.record;
        const struct tf_comm *comm = comm_if_writable(pairing, &at);
        if (!comm || record->kind == TF_KIND_CANCELLED)
            continue;
        struct tf_match_key key = record->kind == TF_KIND_COLLECTIVE
                                      ? collective_key(pairing, comm, record)
                                      : message_key(pairing, comm, record);
        key.number = at.number & NUMBER_MASK;
        take(taker, key);
        if (!has_second_key(pairing, record))
            continue;
        uint64_t children = record->fields[TF_ENDPOINT_FLAGS] >> TF_ENDPOINT_CHILDREN_SHIFT;
        take(taker, (struct tf_match_key){.hash = tf_mpi_hash(key.hash, key.terms),
                                          .number = (pairing->count + at.number) & NUMBER_MASK,
                                          .share = 1,
                                          .terms = children});
    }
}

static bool has_conflict(const struct tf_rendezvous *rendezvous, uint64_t number)
{
    return number < rendezvous->numbers && tf_bit(rendezvous->conflicts, number);
}

/* One more scan, only for a job in which something does not add up. */
static void find_divergences(struct tf_mpi_pairing *pairing, const struct tf_rendezvous *rendezvous)
{
    struct tf_members *members = &pairing->members;
    for (struct endpoints at = {.scan = start_scan(pairing)}; next_endpoint(pairing, &at);) {
        const struct tf_record *record = at.record;
        const struct tf_comm *comm = comm_if_writable(pairing, &at);
        if (!comm || (members->has_checksums && (comm->lineage & members->children)))
            continue;
        bool conflict = has_conflict(rendezvous, at.number);
        if (record->kind == TF_KIND_RECEIVE)
            tf_channels_judge_receive(&pairing->channels, pairing->flush, comm, record, conflict);
        else if (record->kind == TF_KIND_COLLECTIVE && conflict)
            for (unsigned which = 0; which < 2; which++)
                members->collectives[tf_mpi_collective_sum(comm->id, which)] = true;
        else if (has_second_key(pairing, record) &&
                 has_conflict(rendezvous, pairing->count + at.number))
            members->children |= UINT64_C(1) << tf_mpi_children_sum(comm->id);
    }
}

/* Whether an endpoint that can be written is paired. It is added to the totals. */
static bool judge(struct tf_mpi_pairing *pairing, struct tf_comm *comm,
                  const struct tf_record *endpoint, bool matched)
{
    unsigned kind = endpoint->kind;
    if (kind == TF_KIND_CANCELLED)
        return true;
    bool led = kind == TF_KIND_COLLECTIVE && leads(pairing->flush, comm);
    pairing->sums.sends += kind == TF_KIND_SEND;
    pairing->sums.receives += kind == TF_KIND_RECEIVE;
    pairing->sums.led += led;
    if (kind == TF_KIND_COLLECTIVE)
        pairing->sums.shares += 1 - (uint64_t)led * members_of(comm);
    if (!matched || (comm->lineage & pairing->members.children) ||
        (kind == TF_KIND_COLLECTIVE ? tf_collectives_have_diverged(&pairing->members, comm)
                                    : tf_channel_has_diverged(&pairing->channels, comm, endpoint)))
        return false;
    comm->used = true;
    pairing->sums.messages_kept += kind == TF_KIND_SEND;
    pairing->sums.collectives_kept += led;
    return true;
}

/* Its two threads are written one after the other, with one id. */
static void copy_cross_thread(struct tf_mpi_pairing *pairing, const struct tf_scan *scan)
{
    struct tf_record copy = scan->record;
    copy.fields[TF_ENDPOINT_REQUEST_ID] = ++pairing->request_ids;
    for (unsigned field = TF_ENDPOINT_POSTER; field <= TF_ENDPOINT_COMPLETER; field++)
        if (!copy.fields[field])
            copy.fields[field] = scan->location->index + 1;
    tf_bytes_add(&pairing->cross_thread, &copy, sizeof copy);
}

/* The third scan. It turns the bitmap of what is matched into that of what is paired. */
static void decide(struct tf_mpi_pairing *pairing)
{
    struct incomplete_bin latest = {.bin = TF_NONE};
    struct endpoints at = {.scan = start_scan(pairing)};
    while (next_endpoint(pairing, &at) && at.number < pairing->numbers) {
        struct tf_comm *comm = comm_if_writable(pairing, &at);
        bool paired = comm && judge(pairing, comm, at.record, tf_bit(pairing->paired, at.number));
        if (paired && is_cross_thread(at.record)) {
            copy_cross_thread(pairing, &at.scan);
            paired = false;
        }
        uint8_t *byte = &pairing->paired[at.number / 8], bit = (uint8_t)(1U << at.number % 8);
        *byte = paired ? *byte | bit : *byte & (uint8_t)~bit;
        struct tf_record_place place = at.scan.place;
        if (!paired && is_endpoint(at.record) && place.bin != latest.bin) {
            TF_ASSERT(at.scanned > place.nth && (latest.bin == TF_NONE || latest.bin < place.bin));
            latest = (struct incomplete_bin){place.bin, at.scanned - 1 - place.nth};
            tf_bytes_add(&pairing->incomplete_bins, &latest, sizeof latest);
        }
    }
    if (pairing->incomplete_bins.failed || pairing->cross_thread.failed)
        tf_flush_fail(pairing->flush, "out of memory");
    if (!pairing->incomplete_bins.size) {
        free(pairing->paired);
        pairing->paired = NULL;
    }
}

void tf_pairing_run(struct tf_flush *flush, void *state)
{
    struct tf_mpi_pairing *pairing = state;
    if (!flush->job.uses_mpi)
        return;
    pairing->flush = flush;
    pairing->time_unit_ns = (flush->job.end_ns - flush->job.start_ns) / UINT32_MAX + 1;
    tf_channels_compare(&pairing->channels, flush);
    tf_members_compare(&pairing->members, flush, pairing->channels.counts);
    uint64_t second_keys = survey(pairing);
    pairing->numbers = second_keys ? 2 * pairing->count : pairing->count;

    struct tf_rendezvous rendezvous = {.flush = flush,
                                       .count = pairing->count + second_keys,
                                       .numbers = pairing->numbers,
                                       .each_key = each_key,
                                       .context = pairing};
    bool ok = tf_rendezvous(&rendezvous);
    if (ok && pairing->channels.counts &&
        (rendezvous.has_conflicts || pairing->channels.awaits_sends))
        find_divergences(pairing, &rendezvous);
    free(rendezvous.conflicts);
    tf_channels_agree(&pairing->channels, flush);
    tf_allreduce(&flush->tree, &pairing->members, sizeof pairing->members, tf_members_unite);

    pairing->paired = rendezvous.matched;
    if (ok)
        decide(pairing);
    tf_comms_unify(&pairing->comms, flush);
}

static int compare_bin(const void *bin, const void *entry)
{
    uint32_t x = *(const uint32_t *)bin, y = ((const struct incomplete_bin *)entry)->bin;
    return tf_compare(x, y);
}

bool tf_is_paired(const struct tf_mpi_pairing *pairing, struct tf_record_place place, bool second)
{
    if (!pairing->count ||
        !tf_bin_is_in_rows(tf_image_bin(&pairing->flush->image, place.bin), ROWS))
        return false;
    const struct tf_bytes *bins = &pairing->incomplete_bins;
    const struct incomplete_bin *bin =
        bins->size
            ? bsearch(&place.bin, bins->data, bins->size / sizeof *bin, sizeof *bin, compare_bin)
            : NULL;
    if (!bin)
        return true;
    uint64_t number = bin->first + place.nth + (second ? pairing->count : 0);
    return number < pairing->numbers && tf_bit(pairing->paired, number);
}

void tf_pairing_free(void *state)
{
    struct tf_mpi_pairing *pairing = state;
    tf_comms_free(&pairing->comms);
    tf_table_free(&pairing->channels.counters);
    tf_bytes_free(&pairing->channels.unbalanced);
    tf_bytes_free(&pairing->sent);
    tf_bytes_free(&pairing->cross_thread);
    tf_bytes_free(&pairing->incomplete_bins);
    free(pairing->paired);
}
