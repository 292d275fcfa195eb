#include "flush/parts/mpi/totals.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flush/json/json.h"
#include "flush/otf2/archive.h"
#include "flush/parts/mpi/divergence.h"

static int by_rank(const void *a, const void *b)
{
    uint64_t x = ((const struct tf_mpi_peer *)a)->rank, y = ((const struct tf_mpi_peer *)b)->rank;
    return (x > y) - (x < y);
}

static void read_section(struct tf_mpi_totals *totals, struct tf_flush *flush)
{
    struct tf_image *image = &flush->image;
    const struct tf_mpi_section *section =
        TF_IMAGE_AT(image, image->header.sections[TF_SECTION_MPI], struct tf_mpi_section);
    if (!section)
        return;
    struct tf_mpi_sums *sums = &totals->sums;
    sums->messages = section->others.messages;
    sums->bytes = section->others.bytes;
    sums->collectives = section->collectives;
    for (unsigned i = 0; i < TF_MPI_LOSS_N; i++)
        sums->losses[i] = section->losses[i];

    const struct tf_mpi_peer *peers = tf_image_at(
        image, section->peers, section->peer_slots * sizeof *peers, _Alignof(struct tf_mpi_peer));
    for (uint32_t i = 0; peers && i < section->peer_slots; i++) {
        if (!peers[i].rank || peers[i].rank > flush->tree.ranks || !peers[i].messages)
            continue;
        if (!tf_bytes_add(&totals->peers, &peers[i], sizeof *peers))
            tf_flush_fail(flush, "out of memory");
        sums->messages += peers[i].messages;
        sums->bytes += peers[i].bytes;
    }
    if (totals->peers.size)
        qsort(totals->peers.data, totals->peers.size / sizeof *peers, sizeof *peers, by_rank);
}

static void add_sums(void *into, const void *from)
{
    for (size_t i = 0; i < sizeof(struct tf_mpi_sums) / sizeof(uint64_t); i++)
        ((uint64_t *)into)[i] += ((const uint64_t *)from)[i];
}

/* If every endpoint was stored, then those without a partner disagree with theirs. */
static void warn_of_mismatches(struct tf_flush *flush, const struct tf_mpi_sums *sums)
{
    const struct tf_writable *writable = &sums->writable;
    if (writable->sends == sums->messages && writable->receives == sums->messages &&
        sums->messages_kept < sums->messages)
        tf_flush_warn(flush,
                      "%" PRIu64 " messages have no arrows: their ends disagree on the size, the "
                      "communicator, or the order of tags that share a counter",
                      sums->messages - sums->messages_kept);
    if (writable->led == sums->collectives && !writable->shares &&
        sums->collectives_kept < sums->collectives)
        tf_flush_warn(flush,
                      "%" PRIu64 " collectives are calls only: their members disagree on the "
                      "communicator, or started persistent ones in different orders",
                      sums->collectives - sums->collectives_kept);
}

void tf_mpi_totals_gather(struct tf_mpi_totals *totals, struct tf_mpi_pairing *pairing)
{
    struct tf_flush *flush = pairing->flush;
    read_section(totals, flush);
    struct tf_mpi_sums *sums = &totals->sums;
    sums->messages_kept = pairing->messages;
    sums->collectives_kept = pairing->collectives;
    sums->writable = pairing->writable;
    tf_tree_reduce(&flush->tree, sums, sizeof *sums, add_sums);
    bool diverged = tf_warn_of_divergences(pairing, sums->losses[TF_MPI_LOSS_REQUESTS] ||
                                                        sums->losses[TF_MPI_LOSS_COMMUNICATORS] ||
                                                        sums->losses[TF_MPI_LOSS_COUNTERS]);
    if (flush->tree.rank)
        return;

#define MEANING(id, meaning) (meaning),
    static const char *const meanings[] = {TF_MPI_LOSSES(MEANING)};
    bool whole = !diverged && tf_job_is_complete(&flush->job) &&
                 sums->messages_kept == sums->messages &&
                 sums->collectives_kept == sums->collectives;
    for (unsigned i = 0; i < TF_MPI_LOSS_N; i++) {
        if (sums->losses[i])
            tf_flush_warn(flush, "%" PRIu64 " %s", sums->losses[i], meanings[i]);
        whole = whole && !sums->losses[i];
    }
    if (!diverged)
        warn_of_mismatches(flush, sums);
    tf_set_property(flush, "OTF2::MPI_COMMUNICATION_COMPLETE", whole ? "true" : "false");
}

static void write_peers(const struct tf_mpi_totals *totals, struct tf_json *json)
{
    const struct tf_mpi_peer *peers = (const struct tf_mpi_peer *)totals->peers.data;
    tf_json_open(json, "sent", '[');
    for (size_t i = 0; i < totals->peers.size / sizeof *peers; i++) {
        tf_json_open(json, NULL, '[');
        tf_json_uint(json, NULL, peers[i].rank - 1);
        tf_json_uint(json, NULL, peers[i].messages);
        tf_json_uint(json, NULL, peers[i].bytes);
        tf_json_close(json, ']');
    }
    tf_json_close(json, ']');
}

void tf_mpi_totals_write(const struct tf_mpi_totals *totals, struct tf_json *json,
                         enum tf_json_place place)
{
    if (place == TF_IN_PROFILE_RANK)
        write_peers(totals, json);
    if (place != TF_IN_SUMMARY)
        return;
    tf_json_open(json, "mpi", '{');
    tf_json_uint(json, "messages", totals->sums.messages);
    tf_json_uint(json, "bytes", totals->sums.bytes);
    tf_json_uint(json, "messages_kept", totals->sums.messages_kept);
    tf_json_uint(json, "collectives", totals->sums.collectives);
    tf_json_uint(json, "collectives_kept", totals->sums.collectives_kept);
    tf_json_close(json, '}');
}
