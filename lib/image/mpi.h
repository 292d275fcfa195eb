/* What the MPI layer keeps in an image: totals, groups, and the ends of messages and collectives.
 *
 * An end is one record, from the start of the call that posted it to the end of the call that
 * completed it. The ends of one message or collective carry the same communicator id and number, so
 * the flush can tell whether all of them survived. See record/mpi/channels.h for the numbers. */
#ifndef TF_IMAGE_MPI_H
#define TF_IMAGE_MPI_H

#include <stddef.h>

#include "image/format.h"

enum tf_mpi_kind {
    TF_KIND_SEND = TF_KIND_FIRST_MPI,
    TF_KIND_RECEIVE,
    TF_KIND_COLLECTIVE,
    TF_KIND_CANCELLED, /* a receive; it has no other end */
    TF_KIND_COMMUNICATOR,
};

/* The fields of an end. Zeros at the end are left out. */
enum tf_end_field {
    TF_END_FLAGS,
    TF_END_COMM,   /* its serial; 0 is MPI_COMM_WORLD */
    TF_END_PEER,   /* a rank in the communicator. A collective: enum tf_mpi_root. */
    TF_END_TAG,    /* a collective: enum tf_mpi_operation */
    TF_END_BYTES,  /* a collective: those sent */
    TF_END_NUMBER, /* in its channel; a collective: in its communicator */
    TF_END_MIX,    /* the other half of a message's number. A collective: the bytes received. */
    TF_END_POSTER, /* 1 + the index of the thread, if that is not the one whose bin this is */
    TF_END_COMPLETER,
    TF_END_PERSISTENT, /* which persistent collective of its communicator, from 1 */
    TF_END_FIELD_N
};

enum tf_end_flags {
    TF_END_PAIRED = 1,  /* the flush's verdict, which it stores here just before it writes */
    TF_END_REQUEST = 2, /* it is non-blocking */
    /* A receive whose band was unknown when it was posted. That call is tied to band 0 only. */
    TF_END_LOOSE = 4,
    /* It completed before a loose receive that was posted earlier and has the same channel. */
    TF_END_EARLY = 8,
};

enum tf_mpi_root { TF_ROOT_IN_OWN_GROUP, TF_ROOT_SELF, TF_ROOT_RANK /* plus the rank */ };

/* Each has an OTF2 operation of the same name. Append, never renumber. */
#define TF_MPI_OPERATIONS(X)                                                                       \
    X(BARRIER)                                                                                     \
    X(BCAST)                                                                                       \
    X(GATHER)                                                                                      \
    X(GATHERV)                                                                                     \
    X(SCATTER)                                                                                     \
    X(SCATTERV)                                                                                    \
    X(REDUCE)                                                                                      \
    X(ALLGATHER)                                                                                   \
    X(ALLGATHERV)                                                                                  \
    X(ALLTOALL)                                                                                    \
    X(ALLTOALLV)                                                                                   \
    X(ALLTOALLW)                                                                                   \
    X(ALLREDUCE)                                                                                   \
    X(REDUCE_SCATTER)                                                                              \
    X(REDUCE_SCATTER_BLOCK)                                                                        \
    X(SCAN)                                                                                        \
    X(EXSCAN)

#define TF_ENUMERATOR(id) TF_MPI_OP_##id,
enum tf_mpi_operation { TF_MPI_OPERATIONS(TF_ENUMERATOR) TF_MPI_OP_N };
#undef TF_ENUMERATOR

static inline int tf_mpi_has_root(uint64_t operation)
{
    return operation >= TF_MPI_OP_BCAST && operation <= TF_MPI_OP_REDUCE;
}

/* A communicator is defined by a record in each stream that has ends of it, in the highest band
 * that those have. So it lasts as long as they do, and needs no table entry once it is freed. */
enum tf_communicator_field {
    TF_COMM_SERIAL,
    TF_COMM_ID,     /* the same on all its members */
    TF_COMM_GROUP,  /* a tf_ref to a struct tf_mpi_group */
    TF_COMM_REMOTE, /* the other group of an intercommunicator, or 0 */
    TF_COMM_NAME,   /* text */
    TF_COMM_FIELD_N
};

/* From `position` on, the members are these ranks of MPI_COMM_WORLD: first, first + stride ... */
struct tf_mpi_run {
    uint32_t position;
    uint32_t first;
    int32_t stride;
};

struct tf_mpi_group {
    uint32_t size;
    uint32_t run_count;
    struct tf_mpi_run runs[];
};

static inline size_t tf_mpi_group_bytes(uint32_t run_count)
{
    return sizeof(struct tf_mpi_group) + (size_t)run_count * sizeof(struct tf_mpi_run);
}

/* The world rank of a member. */
static inline uint32_t tf_mpi_member(const struct tf_mpi_group *group, uint32_t position)
{
    const struct tf_mpi_run *run = group->runs;
    for (uint32_t count = group->run_count; count > 1; count -= count / 2)
        if (run[count / 2].position <= position)
            run += count / 2;
    return run->first + (position - run->position) * (uint32_t)run->stride;
}

/* Spreads the bits of `value`, and keeps 0. */
static inline uint64_t tf_mpi_scramble(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return value ^ value >> 32;
}

static inline uint64_t tf_mpi_hash(uint64_t so_far, uint64_t value)
{
    return tf_mpi_scramble(tf_mpi_scramble(so_far + 1) + value);
}

/* All that this process has sent to one rank. */
struct tf_mpi_peer {
    uint64_t rank; /* 1 + its rank in MPI_COMM_WORLD; 0 in an unused slot */
    uint64_t messages;
    uint64_t bytes;
};

/* X(identifier, what the count counts). Each is a way to lose arrows, but never to get them wrong.
 */
#define TF_MPI_LOSSES(X)                                                                           \
    X(CHANNELS, "message ends have no arrows: the table of MPI channels is full")                  \
    X(REQUESTS, "MPI requests were not followed: their table is full")                             \
    X(COMMUNICATORS, "communicators have no arrows or collectives: their table is full")           \
    X(FOREIGN, "communicators have no arrows or collectives: they reach outside MPI_COMM_WORLD")   \
    X(COUNTERS, "communicators have no arrows from some point on: a receive was freed or went "    \
                "unfollowed before its sender was known, or a send was cancelled")                 \
    X(RACES, "message ends have no arrows: two threads used their peer and tag at the same time")  \
    X(PEERS, "messages are missing from the totals per pair: the table of peers is full")          \
    X(FREED, "messages have no arrows: their receives were freed instead of waited for")           \
    X(UNKNOWN, "ranks used communicators that have no arrows or collectives: those came from "     \
               "MPI_Comm_get_parent, from before MPI_Init, or from outside the MPI standard")      \
    X(NEIGHBOURS, "neighbourhood collectives are calls only: their data is in no arrow or total")  \
    X(PARTITIONED, "partitioned send requests are in the totals, but have no arrows")

#define TF_ENUMERATOR(id, ...) TF_MPI_LOSS_##id,
enum tf_mpi_loss { TF_MPI_LOSSES(TF_ENUMERATOR) TF_MPI_LOSS_N };
#undef TF_ENUMERATOR

/* header.sections[TF_SECTION_MPI] */
struct tf_mpi_section {
    tf_ref peers; /* an array of struct tf_mpi_peer */
    uint32_t peer_slots;
    struct tf_mpi_peer others; /* sent outside MPI_COMM_WORLD, or to a peer that got no slot */
    uint64_t collectives;      /* that this process was the first member of */
    uint64_t losses[16];       /* by enum tf_mpi_loss */
};

#endif
