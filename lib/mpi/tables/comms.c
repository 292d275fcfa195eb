#include "mpi/tables/comms.h"

#include <stdlib.h>
#include <string.h>

#include "mpi/tables/suspects.h"
#include "process/warnings.h"
#include "record/core/steps.h"

_Static_assert(sizeof(struct tf_mpi_comm) <= TF_MPI_BLOCK_SIZE, "it takes one block");

#define IS_AS_STORED(field)                                                                        \
    (offsetof(struct tf_mpi_comm, field) == offsetof(struct tf_stored_comm, field))
_Static_assert(IS_AS_STORED(chain) && IS_AS_STORED(handle) && IS_AS_STORED(id) &&
                   IS_AS_STORED(serial) && IS_AS_STORED(group) && IS_AS_STORED(peers) &&
                   IS_AS_STORED(children) && IS_AS_STORED(collectives) &&
                   IS_AS_STORED(operations) && IS_AS_STORED(name),
               "part of the format");

/* The counters of a group for the communicators made of it: see tf_mpi_comm_from_group. */
#define GROUP_COUNTERS 64U

/* What a copy's id has in the place of its members. The low bits of an id shift the tags among the
 * buckets, and with this the first four copies of MPI_COMM_WORLD lie 33 tags apart or more. */
#define COPY_SALT 44U

/* A child keeps its parent's entry, and a program may for ever make a communicator from the last
 * and free that. So the chain is cut after this many. */
#define MAX_ANCESTORS 15U

struct tf_mpi_comm *tf_mpi_world;

static struct tf_mpi_comm **chains;
static uint32_t chain_mask;
static uint64_t serials;
static MPI_Group world_group;
static int keyval; /* of the attribute that all have: see on_delete */

static struct tf_mpi_comm **link_to(MPI_Comm handle)
{
    struct tf_mpi_comm **link = &chains[tf_mpi_slot_of((uintptr_t)handle, chain_mask)];
    while (*link && (*link)->handle != handle)
        link = &(*link)->chain;
    return link;
}

struct tf_mpi_comm *tf_mpi_find_other_comm(MPI_Comm handle)
{
    struct tf_mpi_comm *comm = *link_to(handle);
    uint64_t *losses = tf_mpi.section->losses;
    if (TF_UNLIKELY(!comm) && handle != MPI_COMM_NULL && !losses[TF_MPI_LOSS_COMMUNICATORS] &&
        !losses[TF_MPI_LOSS_FOREIGN])
        losses[TF_MPI_LOSS_UNKNOWN] = 1;
    if (comm)
        comm->may_be_unready = false;
    return comm;
}

void tf_mpi_release_comm(struct tf_mpi_comm *comm)
{
    TF_ASSERT(!comm || comm->references > 0);
    while (comm && --comm->references == 0) {
        struct tf_mpi_comm *parent = comm->parent;
        tf_mpi_give_block(comm);
        comm = parent;
    }
}

/* The terms of all members add up to 0 if they give the same `hash`. */
static uint32_t checksum_term(const struct tf_mpi_comm *comm, uint64_t hash)
{
    uint32_t size = comm->group->size + (comm->peers != comm->group ? comm->peers->size : 0);
    return ((uint32_t)hash | 1) * (tf_mpi_is_leader(comm) ? 1 - size : 1);
}

void tf_mpi_sum_collectives(const struct tf_mpi_comm *comm)
{
    uint64_t hash = tf_mpi_hash(tf_mpi_hash(comm->id, comm->collectives),
                                (uint64_t)comm->starts << 32 | comm->operations);
    for (unsigned which = 0; comm->collectives && which < 2; which++)
        tf_mpi.counts->collectives[tf_mpi_collective_sum(comm->id, which)] +=
            checksum_term(comm, hash);
}

/* Notes that the members of `comm` have each advanced the counter `id` to `count`. Returns its
 * lineage bit. */
static uint64_t sum_child(const struct tf_mpi_comm *comm, uint64_t id, uint64_t count)
{
    unsigned sum = tf_mpi_children_sum(id);
    tf_mpi.counts->children[sum] += checksum_term(comm, tf_mpi_hash(id, count));
    return UINT64_C(1) << sum;
}

static void forget(MPI_Comm handle)
{
    struct tf_mpi_comm **link = link_to(handle), *comm = *link;
    if (!comm)
        return;
    *link = comm->chain;
    tf_mpi_sum_collectives(comm);
    tf_mpi_release_comm(comm);
}

/* MPI calls this however a communicator is freed, so no handle in the table is ever stale. Where
 * the layer sees the call, tf_mpi_comm_freed forgets it later: the program's own callbacks may
 * still use it. */
static int on_delete(MPI_Comm handle, int key, void *value, void *context)
{
    (void)key, (void)value, (void)context;
    tf_mpi_lock();
    const struct tf_mpi_comm *comm = tf_mpi.section ? *link_to(handle) : NULL;
    if (comm && !comm->is_being_freed)
        forget(handle);
    tf_mpi_unlock();
    return MPI_SUCCESS;
}

static int on_copy(MPI_Comm handle, int key, void *context, void *value, void *copy, int *copied)
{
    (void)handle, (void)key, (void)context;
    *(void **)copy = value;
    *copied = 1;
    return MPI_SUCCESS;
}

struct tf_mpi_comm *tf_mpi_next_comm(const struct tf_mpi_comm *comm)
{
    struct tf_mpi_comm *next = comm ? comm->chain : NULL;
    uint32_t slot = comm ? tf_mpi_slot_of((uintptr_t)comm->handle, chain_mask) + 1 : 0;
    while (!next && slot <= chain_mask)
        next = chains[slot++];
    return next;
}

void tf_mpi_stop_numbering(struct tf_mpi_comm *comm, enum tf_mpi_kind kind)
{
    if (!comm->unnumbered)
        tf_mpi_count_loss(TF_MPI_LOSS_COUNTERS);
    comm->unnumbered |= (uint16_t)(1U << kind);
}

/* Replaces whatever had this handle. A draft without groups is not followed, and gives null. */
static struct tf_mpi_comm *add(const struct tf_mpi_comm *draft)
{
    forget(draft->handle);
    if (!draft->group || !draft->peers)
        return NULL;
    struct tf_mpi_comm *comm = tf_mpi_take_block();
    if (!comm) {
        tf_mpi_count_loss(TF_MPI_LOSS_COMMUNICATORS);
        return NULL;
    }
    *comm = *draft;
    comm->serial = serials++;
    comm->references = 1;
    if (comm->parent && comm->parent->ancestors == MAX_ANCESTORS)
        comm->parent = NULL;
    if (comm->parent) {
        comm->parent->references++;
        comm->ancestors = (uint8_t)(comm->parent->ancestors + 1);
    }
    return *link_to(comm->handle) = comm;
}

static void translate(MPI_Comm comm, bool remote, int count, const int *positions, int *ranks)
{
    MPI_Group group;
    (remote ? PMPI(Comm_remote_group) : PMPI(Comm_group))(comm, &group);
    PMPI(Group_translate_ranks)(group, count, positions, world_group, ranks);
    PMPI(Group_free)(&group);
}

/* Turns `ranks` into runs of equal stride. False if one is outside MPI_COMM_WORLD. */
static bool compress(const int *ranks, uint32_t size, struct tf_mpi_group *group)
{
    group->size = size;
    group->run_count = 0;
    struct tf_mpi_run *run = NULL;
    for (uint32_t i = 0; i < size; i++) {
        if (ranks[i] == MPI_UNDEFINED)
            return false;
        if (run && i == run->position + 1)
            run->stride = ranks[i] - ranks[i - 1];
        else if (!run || ranks[i] - ranks[i - 1] != run->stride)
            *(run = &group->runs[group->run_count++]) =
                (struct tf_mpi_run){i, (uint32_t)ranks[i], 0};
    }
    return true;
}

/* The same on all ranks. */
static uint64_t hash_group(const struct tf_mpi_group *group)
{
    uint64_t hash = group->size;
    for (const struct tf_mpi_run *run = group->runs; run < group->runs + group->run_count; run++)
        hash = tf_mpi_hash(tf_mpi_hash(hash, run->position),
                           (uint64_t)run->first << 32 | (uint32_t)run->stride);
    return hash;
}

/* Equal groups are stored once. Null, and counted as a loss, if it has a member outside
 * MPI_COMM_WORLD or there is no room. */
static const struct tf_mpi_group *group_of(MPI_Comm comm, bool remote)
{
    int size = 0;
    (remote ? PMPI(Comm_remote_size) : PMPI(Comm_size))(comm, &size);
    int *positions = calloc(2 * (size_t)size, sizeof *positions);
    struct tf_mpi_group *group = malloc(tf_mpi_group_bytes((uint32_t)size / 2 + 1));
    bool described = positions && group, inside = true;
    if (described) {
        for (int i = 0; i < size; i++)
            positions[i] = i;
        translate(comm, remote, size, positions, positions + size);
        described = inside = compress(positions + size, (uint32_t)size, group);
    }
    tf_mpi_lock();
    void *stored =
        described ? tf_mpi_intern(hash_group(group), group, tf_mpi_group_bytes(group->run_count))
                  : NULL;
    if (!stored)
        tf_mpi_count_loss(inside ? TF_MPI_LOSS_COMMUNICATORS : TF_MPI_LOSS_FOREIGN);
    tf_mpi_unlock();
    free(positions);
    free(group);
    return stored;
}

static bool is_inter(MPI_Comm handle)
{
    int inter = 0;
    PMPI(Comm_test_inter)(handle, &inter);
    return inter;
}

static struct tf_mpi_comm describe(MPI_Comm handle)
{
    PMPI(Comm_set_attr)(handle, keyval, NULL);
    struct tf_mpi_comm draft = {.handle = handle, .rank = tf_mpi_rank(handle)};
    draft.group = group_of(handle, false);
    draft.peers = draft.group && is_inter(handle) ? group_of(handle, true) : draft.group;
    /* A sum is the same from both sides of an intercommunicator. */
    if (draft.peers)
        draft.id = hash_group(draft.group) + hash_group(draft.peers);
    return draft;
}

static tf_ref store_name(const char *name)
{
    const char *text = strndupa(name, MPI_MAX_OBJECT_NAME - 1);
    void *stored = tf_mpi_intern(tf_hash_text(TF_HASH_SEED, text), text, strlen(text) + 1);
    return stored ? tf_mpi_ref_of(stored) : 0;
}

bool tf_mpi_comms_start(void)
{
    chain_mask = tf_mpi_slots(sizeof *chains, 256, 4096) - 1;
    chains = tf_mpi_alloc((chain_mask + 1) * sizeof *chains);
    if (!chains)
        return false;
    PMPI(Comm_group)(MPI_COMM_WORLD, &world_group);
    PMPI(Comm_create_keyval)(on_copy, on_delete, &keyval, NULL);
    struct tf_mpi_comm world = describe(MPI_COMM_WORLD);
    world.id = 0;
    tf_mpi_world = add(&world);
    struct tf_mpi_comm self = describe(MPI_COMM_SELF);
    self.name = store_name("MPI_COMM_SELF");
    return tf_mpi_world && add(&self);
}

void tf_mpi_comms_show(struct tf_waiting_table *table)
{
    table->comm_slots = chain_mask + 1;
    table->comms = tf_mpi_ref_of(chains);
}

/* Definitions that last for good take about 1 % of the buffer at most. */
#define BINS_PER_LASTING 16U

static uint32_t lasting_count;

bool tf_mpi_define_comm(struct tf_thread_state *state, struct tf_mpi_comm *comm,
                        enum tf_stream stream, unsigned band)
{
    if (comm == tf_mpi_world || comm->defined[stream] > TF_SELECTED_BAND)
        return true;
    /* A window may keep one step and no other, so each needs a definition, or one for all. */
    uint16_t step = (uint16_t)tf_step_number();
    if (comm->defined_in != step) {
        bool is_old = comm->defined[0] || comm->defined[1];
        if (is_old && !comm->is_lasting &&
            lasting_count < tf_image()->bin_count / BINS_PER_LASTING) {
            comm->is_lasting = true;
            lasting_count++;
        }
        comm->defined_in = step;
        for (unsigned i = 0; i < 2; i++)
            comm->defined[i] = comm->defined[i] > TF_SELECTED_BAND ? comm->defined[i] : 0;
    }
    if (comm->is_lasting)
        band = TF_SELECTED_BAND;
    if (band < comm->defined[stream])
        return true;
    if (comm->parent)
        tf_mpi_define_comm(state, comm->parent, stream, band);
    struct tf_record record = {
        .end = state->stored.now,
        .kind = TF_KIND_COMMUNICATOR,
        .count = TF_COMM_FIELD_N,
        .fields = {[TF_COMM_SERIAL] = comm->serial,
                   [TF_COMM_ID] = comm->id,
                   [TF_COMM_GROUP] = tf_mpi_ref_of(comm->group),
                   [TF_COMM_REMOTE] = comm->peers == comm->group ? 0 : tf_mpi_ref_of(comm->peers),
                   [TF_COMM_NAME] = comm->name,
                   [TF_COMM_PARENT] = comm->parent ? 1 + comm->parent->serial : 0,
                   [TF_COMM_LINEAGE] = comm->lineage}};
    if (!tf_stream_write(state, stream, band, &record))
        return false;
    comm->defined[stream] = (uint8_t)(band + 1);
    return true;
}

uint32_t tf_mpi_ask_world_rank(MPI_Comm handle, int peer)
{
    int rank = MPI_UNDEFINED;
    translate(handle, is_inter(handle), 1, &peer, &rank);
    return rank == MPI_UNDEFINED ? TF_MPI_NO_RANK : (uint32_t)rank;
}

/* MPI is asked nothing about a copy: that of MPI_Comm_idup cannot be used yet. */
void tf_mpi_comm_derived(const struct tf_region *region, int result, MPI_Comm parent_handle,
                         const MPI_Comm *made, enum tf_mpi_derivation how)
{
    /* A constructor that was not refused has taken part, and may have worked on other members. */
    if ((result != MPI_SUCCESS && tf_mpi_note_failure(result) == TF_MPI_REFUSED) || !tf_mpi.section)
        return;
    struct tf_mpi_comm draft = {.handle = result == MPI_SUCCESS ? *made : MPI_COMM_NULL};
    if (how == TF_MPI_REGROUPED && draft.handle != MPI_COMM_NULL)
        draft = describe(*made);
    draft.name = region ? region->name : 0;
    draft.may_be_unready = how == TF_MPI_BEING_COPIED;
    tf_mpi_lock();
    struct tf_mpi_comm *parent = draft.parent = tf_mpi_find_comm(parent_handle);
    if (parent && how != TF_MPI_REGROUPED) {
        draft.group = parent->group;
        draft.peers = parent->peers;
        draft.rank = parent->rank;
        draft.id = COPY_SALT;
    }
    if (parent) {
        draft.id = tf_mpi_hash(tf_mpi_hash(parent->id, ++parent->children), draft.id);
        draft.lineage = parent->lineage | sum_child(parent, parent->id, parent->children);
    } else {
        draft.group = NULL;
    }
    if (draft.handle != MPI_COMM_NULL)
        add(&draft);
    tf_mpi_unlock();
}

/* Threads may make several of one group at once, and finish in another order on each member. Those
 * differ in parent or tag, and so mostly in their counter. If not, the members disagree about the
 * id, but never take one communicator for another. */
void tf_mpi_comm_from_group(const struct tf_region *region, int result, MPI_Comm parent_handle,
                            MPI_Comm peer_comm, uint64_t tag, const MPI_Comm *made)
{
    if (tf_image() && !tf_image()->ranks)
        tf_warn("communicators that are made without MPI_Init have no arrows or collectives");
    if (result != MPI_SUCCESS)
        tf_mpi_note_failure(result);
    if (result != MPI_SUCCESS || !tf_mpi.section || *made == MPI_COMM_NULL)
        return;
    struct tf_mpi_comm draft = describe(*made);
    draft.name = region ? region->name : 0;
    tf_mpi_lock();
    struct tf_mpi_comm *parent = *link_to(parent_handle);
    draft.parent = parent ? parent : *link_to(peer_comm);
    tag += parent ? parent->id : 0;
    uint64_t counter = tf_mpi_hash(~draft.id, tag % GROUP_COUNTERS), zero = 0;
    uint64_t *count = draft.peers ? tf_mpi_intern(counter, &zero, sizeof zero) : NULL;
    if (count) {
        draft.lineage = (parent ? parent->lineage : 0) | sum_child(&draft, counter, ++*count);
        draft.id = tf_mpi_hash(tf_mpi_hash(draft.id, *count), tag);
    } else if (draft.peers) {
        tf_mpi_count_loss(TF_MPI_LOSS_COMMUNICATORS);
        draft.group = NULL;
    }
    add(&draft);
    tf_mpi_unlock();
}

void tf_mpi_comm_named(MPI_Comm handle, const char *name)
{
    tf_mpi_lock();
    struct tf_mpi_comm *comm = tf_mpi_find_comm(handle);
    tf_ref stored = comm ? store_name(name) : 0;
    if (stored) {
        comm->name = stored;
        comm->is_lasting = false;
        memset(comm->defined, 0, sizeof comm->defined);
    }
    tf_mpi_unlock();
}

struct tf_mpi_comm *tf_mpi_hold_comm(const MPI_Comm *handle)
{
    tf_mpi_lock();
    struct tf_mpi_comm *comm = handle && tf_mpi.section ? *link_to(*handle) : NULL;
    if (comm) {
        comm->references++;
        comm->is_being_freed = true;
    }
    tf_mpi_unlock();
    return comm;
}

void tf_mpi_comm_freed(int result, struct tf_mpi_comm *comm)
{
    if (!comm)
        return;
    tf_mpi_lock();
    if (result == MPI_SUCCESS && *link_to(comm->handle) == comm)
        forget(comm->handle);
    comm->is_being_freed = false;
    tf_mpi_release_comm(comm);
    tf_mpi_unlock();
}
