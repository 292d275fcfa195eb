#include "flush/parts/mpi/comms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "flush/otf2/definitions.h"

/* Communicators with lower serials are never sampled out. */
#define ALWAYS_TAKEN 4096U

/* Of ancestors: more than the recorder ever chains. */
#define MAX_GENERATIONS 32U

/* Of a definition: the same on all members. */
struct comm_key {
    uint64_t id;
    uint32_t groups[2]; /* the second is TF_NONE unless it is an intercommunicator */
};

struct comm_info {
    char name[128];
    bool has_parent;
    struct comm_key parent;
};

void tf_comms_start(struct tf_comms *comms, struct tf_flush *flush)
{
    comms->own.value_size = sizeof(struct tf_comm);
    comms->shared.value_size = sizeof(struct comm_info);
    struct tf_mpi_group *world = tf_flush_alloc(flush, 1, tf_mpi_group_bytes(1));
    if (!world)
        return;
    world->size = flush->tree.ranks;
    world->run_count = 1;
    world->runs[0].stride = world->size > 1;
    comms->world =
        (struct tf_comm){.group = world, .peers = world, .rank = flush->tree.rank, .used = true};
}

void tf_comms_sample(struct tf_comms *comms, struct tf_flush *flush, uint64_t records)
{
    tf_table_free(&comms->own);
    while (records > TF_MAX_COMM_RECORDS * (comms->sampling + 1))
        comms->sampling = 2 * comms->sampling + 1;
    tf_flush_warn(flush,
                  "there were so many communicators that only a sample of those after "
                  "the first %u has arrows and collectives",
                  ALWAYS_TAKEN);
}

static bool runs_are_sound(const struct tf_mpi_group *group, uint32_t ranks)
{
    for (uint32_t i = 0; i < group->run_count; i++) {
        const struct tf_mpi_run *run = &group->runs[i];
        uint32_t end = i + 1 < group->run_count ? run[1].position : group->size;
        if (end <= run->position || end > group->size)
            return false;
        int64_t last = run->first + (int64_t)run->stride * (end - run->position - 1);
        if (run->first >= ranks || last < 0 || last >= ranks)
            return false;
    }
    return group->run_count && group->runs[0].position == 0 && group->size <= ranks;
}

const struct tf_mpi_group *tf_read_group(struct tf_flush *flush, uint64_t ref)
{
    const struct tf_mpi_group *group = TF_IMAGE_AT(&flush->image, ref, struct tf_mpi_group);
    if (group && tf_image_at(&flush->image, ref, tf_mpi_group_bytes(group->run_count), 1) &&
        runs_are_sound(group, flush->tree.ranks))
        return group;
    tf_image_damaged(&flush->image, "a communicator's group is broken");
    return NULL;
}

/* 0 if it is no member, which only a damaged image can say. */
static uint32_t position_of(const struct tf_mpi_group *group, uint32_t rank)
{
    for (uint32_t i = 0; i < group->run_count; i++) {
        const struct tf_mpi_run *run = &group->runs[i];
        int64_t steps = run->stride ? ((int64_t)rank - run->first) / run->stride : 0;
        int64_t position = run->position + steps;
        if (steps >= 0 && position < group->size &&
            tf_mpi_member(group, (uint32_t)position) == rank)
            return (uint32_t)position;
    }
    return 0;
}

void tf_comms_add(struct tf_comms *comms, struct tf_flush *flush, const struct tf_record *record)
{
    const uint64_t *field = record->fields;
    if (field[TF_COMM_SERIAL] >= ALWAYS_TAKEN && (field[TF_COMM_ID] & comms->sampling))
        return;
    struct tf_comm *comm = tf_comms_find(comms, field[TF_COMM_SERIAL]);
    if (!comm) {
        struct tf_comm read = {.id = field[TF_COMM_ID], .lineage = field[TF_COMM_LINEAGE]};
        read.parent = field[TF_COMM_PARENT] <= field[TF_COMM_SERIAL] ? field[TF_COMM_PARENT] : 0;
        read.group = tf_read_group(flush, field[TF_COMM_GROUP]);
        read.peers =
            field[TF_COMM_REMOTE] ? tf_read_group(flush, field[TF_COMM_REMOTE]) : read.group;
        if (!read.group || !read.peers)
            return;
        read.rank = position_of(read.group, flush->tree.rank);
        uint32_t index = tf_table_add(&comms->own, &field[TF_COMM_SERIAL], sizeof *field);
        if (index == TF_NONE)
            return;
        *(comm = tf_table_value(&comms->own, index)) = read;
    }
    if (record->end >= comm->name_time) {
        comm->name_time = record->end;
        comm->name = (tf_ref)field[TF_COMM_NAME];
    }
}

struct tf_comm *tf_comms_find(struct tf_comms *comms, uint64_t serial)
{
    if (!serial)
        return comms->world.group ? &comms->world : NULL;
    uint32_t index = tf_table_find(&comms->own, &serial, sizeof serial);
    return index == TF_NONE ? NULL : tf_table_value(&comms->own, index);
}

/* MPI_COMM_WORLD, and then the others; null if it is not used. */
static struct tf_comm *used_comm(struct tf_comms *comms, uint32_t position)
{
    struct tf_comm *comm = position ? tf_table_value(&comms->own, position - 1) : &comms->world;
    return comm->used ? comm : NULL;
}

static struct tf_comm *parent_of(struct tf_comms *comms, const struct tf_comm *comm)
{
    return comm->parent ? tf_comms_find(comms, comm->parent - 1) : NULL;
}

static uint32_t add_group(struct tf_comms *comms, const struct tf_mpi_group *group)
{
    return tf_table_add(&comms->groups, group, tf_mpi_group_bytes(group->run_count));
}

/* Its parent comes first, here and so in the unified table: readers need that. */
// NOLINTNEXTLINE(misc-no-recursion): up to MAX_GENERATIONS deep
static void share(struct tf_comms *comms, struct tf_flush *flush, struct tf_comm *comm,
                  unsigned depth)
{
    if (comm->is_shared)
        return;
    comm->is_shared = true;
    struct tf_comm *parent = depth < MAX_GENERATIONS ? parent_of(comms, comm) : NULL;
    if (parent)
        share(comms, flush, parent, depth + 1);
    uint32_t own = tf_table_id(&comms->groups, add_group(comms, comm->group));
    uint32_t other = tf_table_id(&comms->groups, add_group(comms, comm->peers));
    struct comm_key key = {comm->id,
                           {MIN(own, other), tf_is_inter(comm) ? MAX(own, other) : TF_NONE}};
    comm->index = tf_table_add(&comms->shared, &key, sizeof key);
    if (comm->index == TF_NONE)
        return;
    struct comm_info *info = tf_table_value(&comms->shared, comm->index);
    snprintf(info->name, sizeof info->name, "%s",
             comm == &comms->world ? "MPI_COMM_WORLD" : tf_image_text(&flush->image, comm->name));
    info->has_parent = parent && parent->index != TF_NONE;
    if (info->has_parent)
        memcpy(&info->parent, tf_table_key(&comms->shared, parent->index), sizeof key);
}

/* Only the two leaders know the communicator that an intercommunicator was made over. */
static void combine_infos(void *into, const void *from)
{
    struct comm_info *info = into;
    const struct comm_info *other = from;
    if (!info->has_parent) {
        info->has_parent = other->has_parent;
        info->parent = other->parent;
    }
}

void tf_comms_unify(struct tf_comms *comms, struct tf_flush *flush)
{
    if (comms->own.failed)
        tf_flush_fail(flush, "out of memory");
    struct tf_comm *comm;
    for (uint32_t i = 1; i <= comms->own.count; i++)
        for (comm = used_comm(comms, i); comm && (comm = parent_of(comms, comm)) && !comm->used;)
            comm->used = true;
    for (uint32_t i = 0; i <= comms->own.count; i++) {
        if ((comm = used_comm(comms, i))) {
            add_group(comms, comm->group);
            add_group(comms, comm->peers);
        }
    }
    tf_unify(&flush->tree, &comms->groups, NULL);
    for (uint32_t i = 0; i <= comms->own.count; i++)
        if ((comm = used_comm(comms, i)))
            share(comms, flush, comm, 0);
    tf_unify(&flush->tree, &comms->shared, combine_infos);

    /* The first group lists the locations that the others refer to. */
    comms->first_group = tf_reserve_ids(flush, TF_ID_GROUP, 1 + comms->groups.total);
    comms->first_comm = tf_reserve_ids(flush, TF_ID_COMMUNICATOR, comms->shared.total);
    for (uint32_t i = 0; i <= comms->own.count; i++)
        if ((comm = used_comm(comms, i)))
            comm->archive = comms->first_comm + tf_table_id(&comms->shared, comm->index);
}

static void define_groups(const struct tf_comms *comms, struct tf_flush *flush)
{
    uint64_t *members = tf_flush_alloc(flush, flush->tree.ranks, sizeof *members);
    for (uint32_t i = 0; members && comms->world.group && i <= comms->groups.count; i++) {
        const struct tf_mpi_group *group =
            i ? tf_table_key(&comms->groups, i - 1) : comms->world.group;
        for (uint32_t position = 0; position < group->size; position++)
            members[position] = tf_mpi_member(group, position);
        TF_DEFINE(flush, Group, comms->first_group + i, tf_string(flush, ""),
                  i ? OTF2_GROUP_TYPE_COMM_GROUP : OTF2_GROUP_TYPE_COMM_LOCATIONS,
                  OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, group->size, members);
    }
    free(members);
}

void tf_comms_define(const struct tf_comms *comms, struct tf_flush *flush,
                     enum tf_definitions which)
{
    if (which == TF_DEFINE_GROUPS)
        define_groups(comms, flush);
    for (uint32_t i = 0; which == TF_DEFINE_COMMUNICATORS && i < comms->shared.count; i++) {
        const struct comm_key *key = tf_table_key(&comms->shared, i);
        const struct comm_info *info = tf_table_value(&comms->shared, i);
        uint32_t index =
            info->has_parent ? tf_table_find(&comms->shared, &info->parent, sizeof *key) : TF_NONE;
        OTF2_CommRef parent = index < i ? comms->first_comm + index : OTF2_UNDEFINED_COMM;
        OTF2_StringRef name = tf_string(flush, info->name);
        uint32_t first = comms->first_group + 1;
        if (key->groups[1] == TF_NONE)
            TF_DEFINE(flush, Comm, comms->first_comm + i, name, first + key->groups[0], parent,
                      OTF2_COMM_FLAG_NONE);
        else
            TF_DEFINE(flush, InterComm, comms->first_comm + i, name, first + key->groups[0],
                      first + key->groups[1], parent, OTF2_COMM_FLAG_NONE);
    }
}

void tf_comms_free(struct tf_comms *comms)
{
    free((void *)comms->world.group);
    tf_table_free(&comms->own);
    tf_table_free(&comms->groups);
    tf_table_free(&comms->shared);
}
