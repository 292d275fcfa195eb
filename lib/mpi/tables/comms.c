#include "mpi/tables/comms.h"

#include <string.h>

#include "mpi/tables/groups.h"
#include "mpi/tables/suspects.h"
#include "process/warnings.h"

_Static_assert(sizeof(struct tf_mpi_comm) <= TF_MPI_BLOCK_SIZE, "it takes one block");

/* How many counters a group has for the communicators that are made of it: see add_from_group. */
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

void tf_mpi_each_comm(void (*visit)(struct tf_mpi_comm *comm, void *context), void *context)
{
    for (uint32_t i = 0; i <= chain_mask; i++)
        for (struct tf_mpi_comm *comm = chains[i]; comm; comm = comm->chain)
            visit(comm, context);
}

void tf_mpi_stop_numbering(struct tf_mpi_comm *comm, enum tf_mpi_direction direction)
{
    if (!comm->unnumbered[TF_MPI_OUT] && !comm->unnumbered[TF_MPI_IN])
        tf_mpi_count_loss(TF_MPI_LOSS_COUNTERS);
    comm->unnumbered[direction] = true;
}

static void stop_numbering(struct tf_mpi_comm *comm, void *direction)
{
    tf_mpi_stop_numbering(comm, *(enum tf_mpi_direction *)direction);
}

void tf_mpi_stop_all_numbering(enum tf_mpi_direction direction)
{
    tf_mpi_each_comm(stop_numbering, &direction);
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

static bool is_inter(MPI_Comm handle)
{
    int inter = 0;
    PMPI(Comm_test_inter)(handle, &inter);
    return inter;
}

static struct tf_mpi_comm describe(MPI_Comm handle, tf_ref name)
{
    int rank = 0;
    PMPI(Comm_rank)(handle, &rank);
    PMPI(Comm_set_attr)(handle, keyval, NULL);
    struct tf_mpi_comm draft = {.handle = handle, .rank = (uint32_t)rank, .name = name};
    draft.group = tf_mpi_group_of(handle, false);
    draft.peers = draft.group && is_inter(handle) ? tf_mpi_group_of(handle, true) : draft.group;
    /* A sum is the same from both sides of an intercommunicator. */
    if (draft.peers)
        draft.id = tf_mpi_group_hash(draft.group) + tf_mpi_group_hash(draft.peers);
    return draft;
}

static tf_ref store_name(const char *name)
{
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    char text[MPI_MAX_OBJECT_NAME] = "";
    memcpy(text, name, length);
    struct tf_mpi_interned *stored =
        tf_mpi_intern(tf_hash_text(TF_HASH_SEED, text), text, length + 1);
    return stored ? tf_mpi_ref_of(stored->data) : 0;
}

bool tf_mpi_comms_start(void)
{
    chain_mask = tf_mpi_slots(sizeof *chains, 256, 4096) - 1;
    chains = tf_mpi_alloc((chain_mask + 1) * sizeof *chains);
    if (!chains)
        return false;
    tf_mpi_groups_start();
    PMPI(Comm_create_keyval)(on_copy, on_delete, &keyval, NULL);
    struct tf_mpi_comm world = describe(MPI_COMM_WORLD, 0);
    world.id = 0;
    tf_mpi_world = add(&world);
    struct tf_mpi_comm self = describe(MPI_COMM_SELF, store_name("MPI_COMM_SELF"));
    return tf_mpi_world && add(&self);
}

bool tf_mpi_define_comm(struct tf_thread_state *state, struct tf_mpi_comm *comm,
                        enum tf_stream stream, unsigned band)
{
    if (comm == tf_mpi_world || band < comm->defined[stream])
        return true;
    if (comm->parent)
        tf_mpi_define_comm(state, comm->parent, stream, band);
    uintptr_t base = (uintptr_t)tf_image();
    struct tf_record record = {
        .end = state->stored.now,
        .kind = TF_KIND_COMMUNICATOR,
        .count = TF_COMM_FIELD_N,
        .fields = {[TF_COMM_SERIAL] = comm->serial,
                   [TF_COMM_ID] = comm->id,
                   [TF_COMM_GROUP] = (uintptr_t)comm->group - base,
                   [TF_COMM_REMOTE] =
                       comm->peers == comm->group ? 0 : (uintptr_t)comm->peers - base,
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
    int rank = tf_mpi_translate(handle, is_inter(handle), peer);
    return rank == MPI_UNDEFINED ? TF_MPI_NO_RANK : (uint32_t)rank;
}

/* Until the program names it, a communicator is named after the function that made it. */
static tf_ref name_after(const struct tf_mpi_call *call)
{
    return call->region ? call->region->name : 0;
}

static void add_child(MPI_Comm parent_handle, struct tf_mpi_comm *draft, bool is_copy)
{
    tf_mpi_lock();
    struct tf_mpi_comm *parent = tf_mpi_find_comm(parent_handle);
    if (!parent) {
        draft->group = NULL;
    } else if (is_copy) {
        draft->group = parent->group;
        draft->peers = parent->peers;
        draft->rank = parent->rank;
        draft->id = COPY_SALT;
    }
    if (parent) {
        draft->id = tf_mpi_hash(tf_mpi_hash(parent->id, ++parent->children), draft->id);
        draft->lineage = parent->lineage | sum_child(parent, parent->id, parent->children);
        draft->parent = parent;
    }
    if (draft->handle != MPI_COMM_NULL)
        add(draft);
    tf_mpi_unlock();
}

/* A constructor that was not refused has taken part, and may have worked on other members. */
static void add_failure(int result, MPI_Comm parent)
{
    if (tf_mpi_note_failure(result) != TF_MPI_REFUSED)
        add_child(parent, &(struct tf_mpi_comm){.handle = MPI_COMM_NULL}, false);
}

void tf_mpi_comm_derived(struct tf_mpi_call *call, int result, MPI_Comm parent,
                         const MPI_Comm *made)
{
    if (result != MPI_SUCCESS) {
        add_failure(result, parent);
    } else if (tf_mpi.section) {
        struct tf_mpi_comm draft = {.handle = MPI_COMM_NULL};
        if (*made != MPI_COMM_NULL)
            draft = describe(*made, name_after(call));
        add_child(parent, &draft, false);
    }
    tf_mpi_return(call);
}

/* It asks MPI nothing: the copy of MPI_Comm_idup cannot be used yet. */
void tf_mpi_comm_copied(struct tf_mpi_call *call, int result, MPI_Comm parent, const MPI_Comm *made,
                        bool is_ready)
{
    struct tf_mpi_comm draft = {.name = name_after(call), .may_be_unready = !is_ready};
    if (result != MPI_SUCCESS) {
        add_failure(result, parent);
    } else if (tf_mpi.section) {
        draft.handle = *made;
        add_child(parent, &draft, true);
    }
    tf_mpi_return(call);
}

/* Threads may make several of one group at once, and finish in another order on each member. Those
 * differ in parent or tag, and so mostly in their counter. If not, the members disagree about the
 * id, but never take one communicator for another.
 *
 * `peer_comm` is a parent that only some members know, and so has no part in the id. */
static void add_from_group(struct tf_mpi_call *call, int result, MPI_Comm parent_handle,
                           MPI_Comm peer_comm, uint64_t tag, const MPI_Comm *made)
{
    if (tf_image() && !tf_image()->ranks)
        tf_warn("communicators that are made without MPI_Init have no arrows or collectives");
    if (result != MPI_SUCCESS) {
        tf_mpi_note_failure(result);
    } else if (tf_mpi.section && *made != MPI_COMM_NULL) {
        struct tf_mpi_comm draft = describe(*made, name_after(call));
        tf_mpi_lock();
        struct tf_mpi_comm *parent = *link_to(parent_handle);
        draft.parent = parent ? parent : *link_to(peer_comm);
        tag += parent ? parent->id : 0;
        uint64_t counter = tf_mpi_hash(~draft.id, tag % GROUP_COUNTERS);
        struct tf_mpi_interned *members = draft.peers ? tf_mpi_intern(counter, "", 0) : NULL;
        if (members) {
            uint64_t count = ++members->counter;
            draft.lineage = (parent ? parent->lineage : 0) | sum_child(&draft, counter, count);
            draft.id = tf_mpi_hash(tf_mpi_hash(draft.id, count), tag);
        } else if (draft.peers) {
            tf_mpi_count_loss(TF_MPI_LOSS_COMMUNICATORS);
            draft.group = NULL;
        }
        add(&draft);
        tf_mpi_unlock();
    }
    tf_mpi_return(call);
}

void tf_mpi_comm_from_group(struct tf_mpi_call *call, int result, MPI_Comm parent, uint64_t tag,
                            const MPI_Comm *made)
{
    add_from_group(call, result, parent, MPI_COMM_NULL, tag, made);
}

/* `peer_comm` is significant only on the two leaders. */
void tf_mpi_intercomm_created(struct tf_mpi_call *call, int result, MPI_Comm local, int leader,
                              MPI_Comm peer_comm, int tag, const MPI_Comm *made)
{
    int rank = MPI_UNDEFINED;
    if (result == MPI_SUCCESS)
        PMPI(Comm_rank)(local, &rank);
    add_from_group(call, result, MPI_COMM_NULL, rank == leader ? peer_comm : MPI_COMM_NULL,
                   (uint64_t)tag, made);
}

void tf_mpi_comm_named(struct tf_mpi_call *call, int result, MPI_Comm handle, const char *name)
{
    tf_mpi_lock();
    struct tf_mpi_comm *comm = result == MPI_SUCCESS ? tf_mpi_find_comm(handle) : NULL;
    tf_ref stored = comm ? store_name(name) : 0;
    if (stored) {
        comm->name = stored;
        memset(comm->defined, 0, sizeof comm->defined);
    }
    tf_mpi_unlock();
    tf_mpi_return(call);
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

void tf_mpi_comm_freed(struct tf_mpi_call *call, int result, struct tf_mpi_comm *comm)
{
    tf_mpi_lock();
    if (comm && result == MPI_SUCCESS && *link_to(comm->handle) == comm)
        forget(comm->handle);
    if (comm)
        comm->is_being_freed = false;
    tf_mpi_release_comm(comm);
    tf_mpi_unlock();
    tf_mpi_return(call);
}
