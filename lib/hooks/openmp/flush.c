/* OpenMP teams, as OTF2 communicators with fork, join and team events: see image/openmp.h.
 *
 * A run of a parallel region is written only if all its records are there. To know that in fixed
 * memory, each record adds a hash of its run and its thread to a few counters that the run picks,
 * and the fork subtracts the hashes of all the team's threads. A counter is zero only if all its
 * runs are whole. A whole run is lost only if each of its counters also has a broken one. */
#include <stdlib.h>

#include "base/sorted.h"
#include "flush/job/regions.h"
#include "flush/otf2/definitions.h"
#include "flush/otf2/events.h"
#include "flush/state/part.h"
#include "flush/state/scan.h"
#include "image/openmp.h"

#define COUNTERS_PER_RUN 3U
#define MIN_COUNTERS 1024U
#define MAX_COUNTERS 65536U

struct team {
    const struct tf_team *entry; /* null if the id is unused */
    uint64_t all_threads;        /* the sum of their hashes */
    uint32_t index;              /* in `communicators`, or TF_NONE */
};

struct teams {
    struct tf_flush *flush;
    struct team *by_id;
    uint32_t id_count;
    uint64_t *counters;
    uint32_t counter_count;
    uint64_t missing_forks;
    struct tf_table communicators; /* the keys are arrays of location ids */
    struct tf_table locations;     /* on rank 0: those in any team, by rank and thread */
    uint32_t first_group, first_communicator;
};

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

static uint64_t hash_of_thread(uint32_t index)
{
    return mix(index + 1);
}

static uint64_t hash_of_run(const struct tf_record *record)
{
    return mix(record->fields[1] * TF_MAX_TEAMS + record->fields[0]);
}

static uint64_t *counter(const struct teams *teams, uint64_t run, unsigned which)
{
    return &teams->counters[run >> (16 * which + 16) & (teams->counter_count - 1)];
}

static const struct tf_openmp *section_of(struct tf_flush *flush)
{
    return TF_IMAGE_AT(&flush->image, flush->image.header.sections[TF_SECTION_OPENMP],
                       struct tf_openmp);
}

/* A worker that was idle when the image was taken still has its last barrier open. */
static void end_idle_workers(struct tf_flush *flush, void *state)
{
    (void)state;
    for (uint32_t i = 0; i < flush->location_count; i++) {
        struct tf_location *location = &flush->locations[i];
        const struct tf_team_slot *slot = location->team_slot;
        if (slot && slot->task && slot->joined >= location->thread->now &&
            slot->joined > location->start && slot->joined < location->end)
            location->end = slot->joined;
    }
}

static void add_team(struct teams *teams, tf_ref ref)
{
    struct tf_image *image = &teams->flush->image;
    const struct tf_team *entry = TF_IMAGE_AT(image, ref, struct tf_team);
    if (entry->id >= teams->id_count || !entry->size || entry->size > TF_MAX_THREADS ||
        !tf_image_at(image, ref, sizeof *entry + entry->size * sizeof *entry->threads, 1))
        return;
    struct team team = {entry, 0, TF_NONE};
    for (uint32_t i = 0; i < entry->size; i++)
        team.all_threads += hash_of_thread(entry->threads[i]);
    teams->by_id[entry->id] = team;
}

static bool list_teams(struct teams *teams)
{
    struct tf_flush *flush = teams->flush;
    const struct tf_openmp *section = section_of(flush);
    if (!section || !section->teams)
        return false;
    uint32_t id_count = section->team_count < TF_MAX_TEAMS ? section->team_count + 1 : TF_MAX_TEAMS;
    teams->counter_count = MIN_COUNTERS;
    while (teams->counter_count < MAX_COUNTERS && teams->counter_count < flush->image.size / 256)
        teams->counter_count *= 2;
    teams->by_id = tf_flush_alloc(flush, id_count, sizeof *teams->by_id);
    teams->counters = tf_flush_alloc(flush, teams->counter_count, sizeof *teams->counters);
    if (!teams->by_id || !teams->counters)
        return false;
    teams->id_count = id_count;
    struct tf_list list = TF_LIST(flush, section->teams, struct tf_team);
    for (uint32_t i = 0; i < list.count; i++)
        add_team(teams, list.refs[i]);
    free(list.refs);
    return true;
}

/* Null if the record is not a team's. */
static struct team *team_of(const struct teams *teams, const struct tf_record *record)
{
    if ((record->kind != TF_KIND_FORK && record->kind != TF_KIND_MEMBER) ||
        record->fields[0] >= teams->id_count || !teams->by_id[record->fields[0]].entry)
        return NULL;
    return &teams->by_id[record->fields[0]];
}

static void count_record(const struct teams *teams, const struct tf_location *location,
                         const struct tf_record *record)
{
    const struct team *team = team_of(teams, record);
    if (!team)
        return;
    uint64_t run = hash_of_run(record);
    uint64_t threads =
        record->kind == TF_KIND_FORK ? -team->all_threads : hash_of_thread(location->index);
    for (unsigned which = 0; which < COUNTERS_PER_RUN; which++)
        *counter(teams, run, which) += (run | 1) * threads;
}

static bool is_whole(const struct teams *teams, const struct tf_record *record)
{
    uint64_t run = hash_of_run(record);
    for (unsigned which = 0; which < COUNTERS_PER_RUN; which++)
        if (!*counter(teams, run, which))
            return true;
    return false;
}

static void note_communicator(struct teams *teams, const struct tf_record *record)
{
    struct team *team = record->kind == TF_KIND_FORK ? team_of(teams, record) : NULL;
    if (!team || team->index != TF_NONE || !is_whole(teams, record))
        return;
    uint64_t *ids = tf_flush_alloc(teams->flush, team->entry->size, sizeof *ids);
    if (!ids)
        return;
    for (uint32_t i = 0; i < team->entry->size; i++) {
        const struct tf_location *member = tf_location_of(teams->flush, team->entry->threads[i]);
        ids[i] = (member ? member : teams->flush->locations)->id;
    }
    team->index = tf_table_add(&teams->communicators, ids, team->entry->size * sizeof *ids);
    free(ids);
}

static void prepare(struct tf_flush *flush, void *state)
{
    struct teams *teams = state;
    teams->flush = flush;
    if (!(flush->job.hooks >> TF_HOOK_OPENMP & 1))
        return;
    for (uint32_t i = 0; i < flush->regions.count; i++) {
        const struct tf_region_value *value = tf_table_value(&flush->regions, i);
        if (value->role == TF_ROLE_PARALLEL)
            teams->missing_forks += value->totals.calls;
    }
    if (list_teams(teams)) {
        const struct tf_scan start = {.flush = flush, .rows = 1U << TF_STREAM_TEAM};
        for (struct tf_scan scan = start; tf_scan_next(&scan);)
            count_record(teams, scan.location, &scan.record);
        for (struct tf_scan scan = start; tf_scan_next(&scan);)
            note_communicator(teams, &scan.record);
    }
    tf_unify(&flush->tree, &teams->communicators, NULL);
    uint32_t count = teams->communicators.total;
    teams->first_group = tf_reserve_ids(flush, TF_ID_GROUP, count ? count + 1 : 0);
    teams->first_communicator = tf_reserve_ids(flush, TF_ID_COMMUNICATOR, count);
}

static void write_team_event(struct tf_event_writer *writer, void *state,
                             const struct tf_record *record, unsigned step)
{
    struct teams *teams = state;
    const struct team *team = team_of(teams, record);
    if (!team || team->index == TF_NONE || !is_whole(teams, record))
        return;
    uint32_t id = teams->first_communicator + tf_table_id(&teams->communicators, team->index);
    if (record->kind == TF_KIND_MEMBER && step == 0) {
        TF_EVENT(writer, ThreadTeamBegin, id);
    } else if (record->kind == TF_KIND_MEMBER) {
        TF_EVENT(writer, ThreadTeamEnd, id);
    } else if (step == 0) {
        TF_EVENT(writer, ThreadFork, OTF2_PARADIGM_OPENMP, (uint32_t)record->fields[2]);
        teams->missing_forks -= teams->missing_forks > 0;
    } else {
        TF_EVENT(writer, ThreadJoin, OTF2_PARADIGM_OPENMP);
    }
    if (step == 0)
        tf_write_later(writer, record, record->end, 1);
}

static int by_rank_and_thread(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return tf_compare((uint32_t)x, (uint32_t)y) ?: tf_compare(x, y);
}

static void list_locations(struct teams *teams)
{
    struct tf_bytes all = {0};
    for (uint32_t i = 0; i < teams->communicators.count; i++)
        tf_bytes_add(&all, tf_table_key(&teams->communicators, i),
                     tf_table_key_size(&teams->communicators, i));
    if (all.size)
        qsort(all.data, all.size / sizeof(uint64_t), sizeof(uint64_t), by_rank_and_thread);
    for (size_t at = 0; at < all.size; at += sizeof(uint64_t))
        tf_table_add(&teams->locations, all.data + at, sizeof(uint64_t));
    if (all.failed || teams->locations.failed)
        tf_flush_fail(teams->flush, "out of memory");
    tf_bytes_free(&all);
}

static void gather(struct tf_flush *flush, void *state)
{
    struct teams *teams = state;
    if (!(flush->job.hooks >> TF_HOOK_OPENMP & 1))
        return;
    tf_tree_reduce(&flush->tree, &teams->missing_forks, sizeof teams->missing_forks,
                   tf_combine_sum);
    if (flush->tree.rank == 0)
        list_locations(teams);
    tf_set_property(flush, "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE",
                    !teams->missing_forks && tf_job_is_complete(&flush->job) ? "true" : "false");
}

static void define_groups(struct tf_flush *flush, const struct teams *teams)
{
    uint32_t empty = tf_string(flush, ""), count = teams->locations.count;
    uint64_t *members = tf_flush_alloc(flush, count, sizeof *members);
    if (!members)
        return;
    for (uint32_t i = 0; i < count; i++)
        members[i] = *(const uint64_t *)tf_table_key(&teams->locations, i);
    TF_DEFINE(flush, Group, teams->first_group, empty, OTF2_GROUP_TYPE_COMM_LOCATIONS,
              OTF2_PARADIGM_OPENMP, OTF2_GROUP_FLAG_NONE, count, members);
    for (uint32_t team = 0; team < teams->communicators.count; team++) {
        const uint64_t *ids = tf_table_key(&teams->communicators, team);
        uint32_t size = (uint32_t)(tf_table_key_size(&teams->communicators, team) / sizeof *ids);
        size = MIN(size, count); /* a damaged image lists a thread twice */
        for (uint32_t i = 0; i < size; i++)
            members[i] = tf_table_find(&teams->locations, &ids[i], sizeof *ids);
        TF_DEFINE(flush, Group, teams->first_group + 1 + team, empty, OTF2_GROUP_TYPE_COMM_GROUP,
                  OTF2_PARADIGM_OPENMP, OTF2_GROUP_FLAG_NONE, size, members);
    }
    free(members);
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct teams *teams = state;
    if (which == TF_DEFINE_GROUPS && teams->communicators.count)
        define_groups(flush, teams);
    for (uint32_t i = 0; which == TF_DEFINE_COMMUNICATORS && i < teams->communicators.count; i++)
        TF_DEFINE(flush, Comm, teams->first_communicator + i, tf_string(flush, "OpenMP team"),
                  teams->first_group + 1 + i, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

static void release(void *state)
{
    struct teams *teams = state;
    free(teams->by_id);
    free(teams->counters);
    tf_table_free(&teams->communicators);
    tf_table_free(&teams->locations);
}

const struct tf_flush_part tf_openmp_flush_part = {
    .state_size = sizeof(struct teams),
    .kinds = 1U << TF_KIND_FORK | 1U << TF_KIND_MEMBER,
    .outer_kinds = 1U << TF_KIND_MEMBER,
    .add_names = end_idle_workers,
    .prepare = prepare,
    .write = write_team_event,
    .gather = gather,
    .define = define,
    .release = release,
};
