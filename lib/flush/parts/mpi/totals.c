#include "flush/parts/mpi/totals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "flush/json/json.h"
#include "flush/otf2/archive.h"

#define MAX_NAMES 6U
#define NAME_SIZE 128U

/* The tables of names that any rank has. */
enum { COMMS, UNSEEN, FAILED, NAME_KINDS };

static int by_rank(const void *a, const void *b)
{
    uint64_t x = ((const struct tf_mpi_peer *)a)->rank, y = ((const struct tf_mpi_peer *)b)->rank;
    return tf_compare(x, y);
}

static void read_section(struct tf_mpi_pairing *pairing, struct tf_flush *flush)
{
    const struct tf_mpi_section *section = tf_mpi_section_of(&flush->image);
    if (!section)
        return;
    struct tf_mpi_sums *sums = &pairing->sums;
    sums->messages = section->others.messages;
    sums->bytes = section->others.bytes;
    sums->collectives = section->collectives;
    memcpy(sums->losses, section->losses, sizeof sums->losses);

    const struct tf_mpi_peer *peers =
        tf_image_at(&flush->image, section->peers, section->peer_slots * sizeof *peers,
                    _Alignof(struct tf_mpi_peer));
    for (uint32_t i = 0; peers && i < section->peer_slots; i++) {
        if (!peers[i].rank || peers[i].rank > flush->tree.ranks || !peers[i].messages)
            continue;
        if (!tf_bytes_add(&pairing->sent, &peers[i], sizeof *peers))
            tf_flush_fail(flush, "out of memory");
        sums->messages += peers[i].messages;
        sums->bytes += peers[i].bytes;
    }
    if (pairing->sent.size)
        qsort(pairing->sent.data, pairing->sent.size / sizeof *peers, sizeof *peers, by_rank);
}

static void add_sums(void *into, const void *from)
{
    for (size_t i = 0; i < sizeof(struct tf_mpi_sums) / sizeof(uint64_t); i++)
        ((uint64_t *)into)[i] += ((const uint64_t *)from)[i];
}

static void combine_divergences(void *into, const void *from)
{
    struct tf_divergence *divergence = into;
    const struct tf_divergence *other = from;
    if (divergence->count)
        divergence->count += other->count;
    else
        *divergence = *other;
}

static void add_name(struct tf_table *names, const char *name, size_t most)
{
    if (name[0] && names->count <= MAX_NAMES)
        tf_table_add(names, name, strnlen(name, most));
}

static void name_comms(struct tf_mpi_pairing *pairing, struct tf_table *names)
{
    struct tf_comms *comms = &pairing->comms;
    if (tf_collectives_have_diverged(&pairing->members, &comms->world))
        add_name(names, "MPI_COMM_WORLD", NAME_SIZE);
    for (uint32_t i = 0; i < comms->own.count; i++) {
        const struct tf_comm *comm = tf_table_value(&comms->own, i);
        if (tf_collectives_have_diverged(&pairing->members, comm))
            add_name(names, tf_image_text(&pairing->flush->image, comm->name), NAME_SIZE);
    }
}

static void name_suspects(struct tf_mpi_pairing *pairing, unsigned concerns, struct tf_table *names)
{
    struct tf_flush *flush = pairing->flush;
    const struct tf_mpi_counts *counts = pairing->channels.counts;
    struct tf_list list = TF_LIST(flush, counts ? counts->suspects : 0, struct tf_mpi_suspect);
    for (uint32_t i = 0; i < list.count; i++) {
        const struct tf_mpi_suspect *suspect =
            TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_mpi_suspect);
        if (suspect->concerns & concerns)
            add_name(&names[suspect->failed ? FAILED : UNSEEN], suspect->name,
                     sizeof suspect->name);
    }
    free(list.refs);
}

static void list_names(FILE *text, const char *before, const struct tf_table *names,
                       const char *after)
{
    if (!names->count)
        return;
    fputs(before, text);
    for (uint32_t i = 0; i < names->count && i < MAX_NAMES; i++)
        fprintf(text, "%s%s", i ? ", " : "", (const char *)tf_table_key(names, i));
    fprintf(text, "%s%s", names->count > MAX_NAMES ? " and others" : "", after);
}

static void tell_channels(FILE *text, const struct tf_divergence *divergence)
{
    fprintf(text, " %" PRIu64 " %s no arrows (%sfrom rank %u to %u, ", divergence->count,
            divergence->count > 1 ? "channels have" : "channel has",
            divergence->count > 1 ? "in one " : "", divergence->sender, divergence->receiver);
    if (divergence->sign == TF_DIVERGENCE_COUNTS)
        fprintf(text, "sends: %" PRIu64 ", receives: %" PRIu64 ").", divergence->sent,
                divergence->received);
    else if (divergence->sign == TF_DIVERGENCE_TAGS)
        fputs("the ends saw other tags or communicators).", text);
    else
        fputs("a message would arrive before it was sent, or with another size).", text);
}

static void warn(struct tf_mpi_pairing *pairing, const struct tf_table *names, bool collectives,
                 bool has_threads)
{
    char line[2048] = "";
    FILE *text = fmemopen(line, sizeof line - 1, "w");
    if (!text) {
        tf_flush_fail(pairing->flush, "out of memory");
        return;
    }
    const struct tf_divergence *channels = &pairing->channels.diverged;
    fputs("the ranks' counts of their MPI calls disagree.", text);
    if (channels->count)
        tell_channels(text, channels);
    list_names(text, " Collectives are calls only on these communicators: ", &names[COMMS], ".");
    if (collectives && !names[COMMS].count)
        fputs(" Collectives are calls only on some communicators.", text);
    if (pairing->members.children)
        fputs(" Some communicators have no arrows or collectives: not all members were seen to "
              "make the same ones.",
              text);

    list_names(text, " Calls of ", &names[UNSEEN], " can pass tracefit unseen.");
    list_names(text, " Calls of ", &names[FAILED], " returned errors.");
    const uint64_t *losses = pairing->sums.losses;
    if (losses[TF_MPI_LOSS_REQUESTS] || losses[TF_MPI_LOSS_COMMUNICATORS] ||
        losses[TF_MPI_LOSS_COUNTERS]) {
        fputs(" Some calls could not be counted: see the next warning.", text);
    } else if (!names[UNSEEN].count && !names[FAILED].count) {
        fputs(" Calls passed tracefit unseen: by a PMPI_ name, through a dlopen handle, or of a "
              "function that it does not know.",
              text);
        if (channels->sign == TF_DIVERGENCE_COUNTS && channels->sent > channels->received)
            fputs(" Or messages were never received.", text);
        if (collectives && has_threads)
            fputs(" Or threads made communicators of one group at the same time.", text);
        if (pairing->members.children)
            fputs(" Or the members gave MPI_Intercomm_create different tags.", text);
    }
    fclose(text);
    tf_flush_warn(pairing->flush, "%s", line);
}

/* The one warning for counts that have diverged (channels.h, members.h): what that cost, and its
 * likely cause. Collective, once rank 0 has the sums of all. False if none has. */
static bool warn_of_divergences(struct tf_mpi_pairing *pairing)
{
    struct tf_flush *flush = pairing->flush;
    struct tf_divergence *channels = &pairing->channels.diverged;
    tf_allreduce(&flush->tree, channels, sizeof *channels, combine_divergences);
    bool collectives = memchr(pairing->members.collectives, true, TF_MPI_COLLECTIVE_SUMS);
    unsigned concerns =
        (collectives ? TF_MPI_COLLECTS : 0U) | (pairing->members.children ? TF_MPI_CONSTRUCTS : 0U);
    if (!channels->count && !concerns)
        return false;

    struct tf_table names[NAME_KINDS] = {0};
    name_comms(pairing, &names[COMMS]);
    name_suspects(pairing, concerns | pairing->channels.concerns, names);
    tf_release_image(flush);
    uint64_t threads = flush->image.header.thread_count;
    tf_tree_reduce(&flush->tree, &threads, sizeof threads, tf_combine_max);
    for (unsigned i = 0; i < NAME_KINDS; i++)
        tf_merge(&flush->tree, &names[i], NULL);
    if (flush->tree.rank == 0)
        warn(pairing, names, collectives, threads > 1);
    for (unsigned i = 0; i < NAME_KINDS; i++)
        tf_table_free(&names[i]);
    return true;
}

/* If every endpoint was stored, then those without a partner disagree with theirs. But in a job
 * that did not finish, the partner need not have got that far. */
static void warn_of_mismatches(struct tf_flush *flush, const struct tf_mpi_sums *sums)
{
    const char *cut_short = NULL;
    if (flush->job.missing)
        cut_short = "they involve a missing rank, or were under way where the trace stops";
    else if (flush->job.state != TF_IMAGE_FINISHED)
        cut_short = "they were still under way where the trace stops";
    if (sums->sends == sums->messages && sums->receives == sums->messages &&
        sums->messages_kept < sums->messages)
        tf_flush_warn(flush, "%" PRIu64 " messages have no arrows: %s",
                      sums->messages - sums->messages_kept,
                      cut_short
                          ?: "their ends disagree on the size, the communicator, or the "
                             "order of tags that share a counter");
    if (sums->led == sums->collectives && !sums->shares &&
        sums->collectives_kept < sums->collectives)
        tf_flush_warn(flush, "%" PRIu64 " collectives are calls only: %s",
                      sums->collectives - sums->collectives_kept,
                      cut_short
                          ?: "their members disagree on the communicator, or started "
                             "persistent ones in different orders");
}

void tf_mpi_totals_gather(struct tf_flush *flush, void *state)
{
    struct tf_mpi_pairing *pairing = state;
    struct tf_mpi_sums *sums = &pairing->sums;
    if (!flush->job.uses_mpi)
        return;
    read_section(pairing, flush);
    tf_tree_reduce(&flush->tree, sums, sizeof *sums, add_sums);
    bool diverged = warn_of_divergences(pairing);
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

static void write_peers(const struct tf_bytes *sent, struct tf_json *json)
{
    const struct tf_mpi_peer *peers = (const struct tf_mpi_peer *)sent->data;
    tf_json_open(json, "sent", '[');
    for (size_t i = 0; i < sent->size / sizeof *peers; i++) {
        tf_json_open(json, NULL, '[');
        tf_json_uint(json, NULL, peers[i].rank - 1);
        tf_json_uint(json, NULL, peers[i].messages);
        tf_json_uint(json, NULL, peers[i].bytes);
        tf_json_close(json, ']');
    }
    tf_json_close(json, ']');
}

void tf_mpi_totals_write(struct tf_flush *flush, void *state, struct tf_json *json,
                         enum tf_json_place place, uint32_t index)
{
    (void)index;
    const struct tf_mpi_pairing *pairing = state;
    if (flush->job.uses_mpi && place == TF_IN_PROFILE_RANK)
        write_peers(&pairing->sent, json);
    if (!flush->job.uses_mpi || place != TF_IN_SUMMARY)
        return;
    tf_json_open(json, "mpi", '{');
    tf_json_uint(json, "messages", pairing->sums.messages);
    tf_json_uint(json, "bytes", pairing->sums.bytes);
    tf_json_uint(json, "messages_kept", pairing->sums.messages_kept);
    tf_json_uint(json, "collectives", pairing->sums.collectives);
    tf_json_uint(json, "collectives_kept", pairing->sums.collectives_kept);
    tf_json_close(json, '}');
}
