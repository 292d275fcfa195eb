#include "flush/parts/mpi/divergence.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAMES 6U
#define NAME_SIZE 128U

struct divergences {
    uint64_t channels;
    struct tf_divergence example;
    bool has_threads;
};

/* Of each kind, the names that any rank has. */
struct names {
    struct tf_table comms, unseen, failed;
};

static void combine_divergences(void *into, const void *from)
{
    struct divergences *divergences = into;
    const struct divergences *other = from;
    if (!divergences->channels)
        divergences->example = other->example;
    divergences->channels += other->channels;
    divergences->has_threads |= other->has_threads;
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

static void name_suspects(struct tf_mpi_pairing *pairing, struct names *names)
{
    struct tf_flush *flush = pairing->flush;
    const struct tf_mpi_counts *counts = pairing->channels.counts;
    unsigned concerns =
        pairing->channels.concerns |
        (tf_any_collectives_have_diverged(&pairing->members) ? TF_MPI_COLLECTS : 0U) |
        (pairing->members.diverged.children ? TF_MPI_CONSTRUCTS : 0U);
    struct tf_list list = TF_LIST(flush, counts ? counts->suspects : 0, struct tf_mpi_suspect);
    for (uint32_t i = 0; i < list.count; i++) {
        const struct tf_mpi_suspect *suspect =
            TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_mpi_suspect);
        if (suspect->concerns & concerns)
            add_name(suspect->failed ? &names->failed : &names->unseen, suspect->name,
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

static void tell_channels(FILE *text, const struct divergences *divergences)
{
    const struct tf_divergence *divergence = &divergences->example;
    fprintf(text, " %" PRIu64 " %s no arrows (%sfrom rank %u to %u, ", divergences->channels,
            divergences->channels > 1 ? "channels have" : "channel has",
            divergences->channels > 1 ? "in one " : "", divergence->sender, divergence->receiver);
    if (divergence->sign == TF_DIVERGENCE_COUNTS)
        fprintf(text, "sends: %" PRIu64 ", receives: %" PRIu64 ").", divergence->sent,
                divergence->received);
    else if (divergence->sign == TF_DIVERGENCE_TAGS)
        fputs("the ends saw other tags or communicators).", text);
    else
        fputs("a message would arrive before it was sent, or with another size).", text);
}

static void tell_causes(FILE *text, const struct divergences *divergences,
                        const struct names *names, bool of_comms, bool of_children, bool hit_limits)
{
    list_names(text, " Calls of ", &names->unseen, " can pass tracefit unseen.");
    list_names(text, " Calls of ", &names->failed, " returned errors.");
    if (hit_limits)
        fputs(" Some calls could not be counted: see the next warning.", text);
    if (names->unseen.count || names->failed.count || hit_limits)
        return;
    fputs(" Calls passed tracefit unseen: by a PMPI_ name, through a dlopen handle, or of a "
          "function that it does not know.",
          text);
    if (divergences->example.sign == TF_DIVERGENCE_COUNTS &&
        divergences->example.sent > divergences->example.received)
        fputs(" Or messages were never received.", text);
    if (of_comms && divergences->has_threads)
        fputs(" Or threads made communicators of one group at the same time.", text);
    if (of_children)
        fputs(" Or the members gave MPI_Intercomm_create different tags.", text);
}

static void warn(struct tf_mpi_pairing *pairing, const struct divergences *divergences,
                 const struct names *names, bool hit_limits)
{
    char line[2048] = "";
    FILE *text = fmemopen(line, sizeof line - 1, "w");
    if (!text) {
        tf_flush_fail(pairing->flush, "out of memory");
        return;
    }
    bool collectives = tf_any_collectives_have_diverged(&pairing->members);
    fputs("the ranks' counts of their MPI calls disagree.", text);
    if (divergences->channels)
        tell_channels(text, divergences);
    list_names(text, " Collectives are calls only on these communicators: ", &names->comms, ".");
    if (collectives && !names->comms.count)
        fputs(" Collectives are calls only on some communicators.", text);
    if (pairing->members.diverged.children)
        fputs(" Some communicators have no arrows or collectives: not all members were seen to "
              "make the same ones.",
              text);
    tell_causes(text, divergences, names, collectives, pairing->members.diverged.children,
                hit_limits);
    fclose(text);
    tf_flush_warn(pairing->flush, "%s", line);
}

bool tf_warn_of_divergences(struct tf_mpi_pairing *pairing, bool hit_limits)
{
    struct tf_flush *flush = pairing->flush;
    struct divergences divergences = {pairing->channels.diverged, pairing->channels.example,
                                      flush->image.header.thread_count > 1};
    tf_allreduce(&flush->tree, &divergences, sizeof divergences, combine_divergences);
    if (!divergences.channels && !pairing->members.diverged.children &&
        !tf_any_collectives_have_diverged(&pairing->members))
        return false;

    struct names names = {0};
    name_comms(pairing, &names.comms);
    name_suspects(pairing, &names);
    tf_release_image(flush);
    struct tf_table *tables[] = {&names.comms, &names.unseen, &names.failed};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        tf_merge(&flush->tree, tables[i], NULL);
    if (flush->tree.rank == 0)
        warn(pairing, &divergences, &names, hit_limits);
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        tf_table_free(tables[i]);
    return true;
}
