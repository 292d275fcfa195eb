/* The table of live communicators, and the calls that make, name and free them. All members of one
 * work out the same id for it without communicating: from its members, its parent, and how many
 * were made from that before. The flush checks that they counted alike: see tf_mpi_counts. */
#ifndef TF_MPI_TABLES_COMMS_H
#define TF_MPI_TABLES_COMMS_H

#include "mpi/call/call.h"
#include "mpi/tables/memory.h"

struct tf_mpi_comm {
    struct tf_mpi_comm *chain;
    MPI_Comm handle;
    uint64_t id;     /* 0 for MPI_COMM_WORLD */
    uint64_t serial; /* how this process's records refer to it */
    const struct tf_mpi_group *group;
    const struct tf_mpi_group *peers; /* `group`, unless it is an intercommunicator */
    struct tf_mpi_comm *parent;       /* or null */
    uint64_t lineage;                 /* see TF_COMM_LINEAGE */
    uint64_t children;                /* made from it so far */
    uint64_t collectives;
    uint32_t operations; /* a checksum of the collectives that are not persistent, in their order */
    uint32_t starts;     /* see TF_ENDPOINT_STARTS */
    uint32_t persistent_collectives;
    uint32_t rank;
    uint32_t references; /* from the table, its requests and its children */
    tf_ref name;
    uint16_t defined_in; /* the low bits of tf_step_number() as of its latest definition */
    uint8_t defined[2];  /* by stream: 1 + the band of its definition */
    uint16_t unnumbered; /* a bit for each kind of endpoint that can no longer be numbered */
    uint8_t ancestors;   /* the length of its chain of `parent`s */
    bool is_lasting : 1; /* it is defined for good */
    bool is_being_freed : 1;
    bool may_be_unready : 1; /* it is from MPI_Comm_idup, and the program has not used it yet */
};

extern TF_HIDDEN struct tf_mpi_comm *tf_mpi_world;

/* False if there is no room. */
bool tf_mpi_comms_start(void);

/* Says where the flush finds them. */
void tf_mpi_comms_show(struct tf_waiting_table *table);

/* These need the lock. A communicator that is not followed gives null, and a warning. */
struct tf_mpi_comm *tf_mpi_find_other_comm(MPI_Comm handle);

TF_INLINE struct tf_mpi_comm *tf_mpi_find_comm(MPI_Comm handle)
{
    if (TF_UNLIKELY(!tf_mpi.section))
        return NULL;
    return handle == MPI_COMM_WORLD ? tf_mpi_world : tf_mpi_find_other_comm(handle);
}

void tf_mpi_release_comm(struct tf_mpi_comm *comm);
void tf_mpi_stop_numbering(struct tf_mpi_comm *comm, enum tf_mpi_kind kind);

/* True on just one member, also of an intercommunicator. */
static inline bool tf_mpi_is_leader(const struct tf_mpi_comm *comm)
{
    return comm->rank == 0 && comm->group->runs->first <= comm->peers->runs->first;
}

/* Goes through those that have a handle, from null to null. */
struct tf_mpi_comm *tf_mpi_next_comm(const struct tf_mpi_comm *comm);

/* Adds its collectives to tf_mpi_counts. Once, when it has had its last. */
void tf_mpi_sum_collectives(const struct tf_mpi_comm *comm);

/* Sees to it that `comm` is defined for as long as a record that is now written to this band. */
bool tf_mpi_define_comm(struct tf_thread_state *state, struct tf_mpi_comm *comm,
                        enum tf_stream stream, unsigned band);

/* The rest must not have the lock. */

/* The world rank of a peer on a communicator that is not followed, or TF_MPI_NO_RANK. */
uint32_t tf_mpi_ask_world_rank(MPI_Comm handle, int peer);

enum tf_mpi_derivation { TF_MPI_REGROUPED, TF_MPI_COPIED, TF_MPI_BEING_COPIED };

/* After a call that all of `parent` makes, and one that only the members of the new communicator
 * make. Until the program names it, it has the name of that call's `region`. `peer_comm` is a
 * parent that only some members know, and so has no part in the id. Both may be MPI_COMM_NULL. */
void tf_mpi_comm_derived(const struct tf_region *region, int result, MPI_Comm parent,
                         const MPI_Comm *made, enum tf_mpi_derivation how);
void tf_mpi_comm_from_group(const struct tf_region *region, int result, MPI_Comm parent,
                            MPI_Comm peer_comm, uint64_t tag, const MPI_Comm *made);

void tf_mpi_comm_named(MPI_Comm handle, const char *name);

/* Before and after it is freed. Its handle may have a new owner by then. */
struct tf_mpi_comm *tf_mpi_hold_comm(const MPI_Comm *handle);
void tf_mpi_comm_freed(int result, struct tf_mpi_comm *comm);

#endif
