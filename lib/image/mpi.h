/* What the MPI layer keeps in an image: totals, groups and endpoints.
 *
 * An endpoint is one rank's share in one operation: a send, a receive, or its part in a collective.
 * It is one record, from the start of the call that posted it to the end of the call that completed
 * it, or else part of a fused record. The endpoints of one message or collective carry the same
 * communicator id and sequence number, so the flush can tell whether all of them survived.
 * mpi/tables/channels.h says how messages are numbered. */
#ifndef TF_IMAGE_MPI_H
#define TF_IMAGE_MPI_H

#include <stddef.h>

#include "base/hash.h"
#include "image/format.h"

enum tf_mpi_kind {
    TF_KIND_SEND = TF_KIND_FIRST_MPI,
    TF_KIND_RECEIVE,
    TF_KIND_COLLECTIVE,
    TF_KIND_CANCELLED, /* a receive; it has no partner */
    TF_KIND_COMMUNICATOR,
    TF_KIND_FUSED,
};

/* The fields of an endpoint. Trailing zeros are left out. */
enum tf_endpoint_field {
    TF_ENDPOINT_FLAGS,
    TF_ENDPOINT_COMM,     /* its serial; 0 is MPI_COMM_WORLD */
    TF_ENDPOINT_PEER,     /* a rank in the communicator. A collective: enum tf_mpi_root. */
    TF_ENDPOINT_TAG,      /* a collective: enum tf_mpi_operation */
    TF_ENDPOINT_BYTES,    /* a collective: those sent */
    TF_ENDPOINT_NUMBER,   /* the sequence number in its channel; a collective: its communicator */
    TF_ENDPOINT_CHECKSUM, /* of its channel's messages so far. A collective: the bytes received. */
    TF_ENDPOINT_POSTER,   /* 1 + the thread's index, unless that is the one whose bin this is */
    TF_ENDPOINT_COMPLETER,
    TF_ENDPOINT_PERSISTENT, /* which persistent collective of its communicator, from 1 */
    TF_ENDPOINT_STARTS,     /* a checksum of the persistent collectives started on it so far */
    TF_ENDPOINT_OWN_BYTES,  /* the block that an MPI_Alltoallv or w in place keeps */
    TF_ENDPOINT_FIELD_N
};

enum tf_endpoint_flags {
    TF_ENDPOINT_REQUEST = 2, /* it is non-blocking */
    /* A receive that could not be numbered when it was posted, as a wildcard cannot. Its band was
     * unknown then, so the posting call is retained in band 0 only. */
    TF_ENDPOINT_DEFERRED = 4,
    /* It completed before a deferred receive that was posted earlier and has the same channel. */
    TF_ENDPOINT_OVERTOOK = 8,
    TF_ENDPOINT_INEXACT = 16,  /* a receive whose bytes may differ from those sent */
    TF_ENDPOINT_IN_PLACE = 16, /* a collective with MPI_IN_PLACE */
};

/* A fused record has the start and end of a call that both posts and completes its messages. It
 * stands for up to two endpoints, and for the copy of the call that their stream needs. */
enum tf_fused_field {
    TF_FUSED_REGION,
    TF_FUSED_FLAGS, /* those of its first endpoint, and TF_FUSED_SENDS if that is a send */
    TF_FUSED_COMM,
    TF_FUSED_WORLD_RANK, /* the call's `peer`. Its `tag` and `bytes` are the first endpoint's. */
    TF_FUSED_FIRST,
    TF_FUSED_SECOND = TF_FUSED_FIRST + 5, /* the send of an MPI_Sendrecv */
    TF_FUSED_FIELD_N = TF_FUSED_SECOND + 5
};

#define TF_FUSED_SENDS 1U

/* Each of the two has the fields from TF_ENDPOINT_PEER to _CHECKSUM. It is no endpoint if its
 * number is 0: the two messages of a call may be in different bands. */
#define TF_FUSED_FIELD(endpoint, field) ((unsigned)(endpoint) + (field) - TF_ENDPOINT_PEER)

_Static_assert(TF_FUSED_FIELD_N <= TF_MAX_FIELDS, "a record has room for them");

/* Above its flags, a collective has the low bits of the number of communicators that had been made
 * from its communicator, so that the flush notices a constructor that some member did not count. */
#define TF_ENDPOINT_CHILDREN_SHIFT 5U
#define TF_ENDPOINT_CHILDREN_MASK 0x1ffU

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

/* A communicator is defined by a record in each stream that has endpoints on it, in the highest
 * band that those have. So it lasts as long as they do, and needs no table entry once freed. */
enum tf_communicator_field {
    TF_COMM_SERIAL,
    TF_COMM_ID,     /* the same on all its members */
    TF_COMM_GROUP,  /* a tf_ref to a struct tf_mpi_group */
    TF_COMM_REMOTE, /* the other group of an intercommunicator, or 0 */
    TF_COMM_NAME,   /* text */
    TF_COMM_PARENT, /* 1 + its serial, or 0. It is defined for as long as its child. */
    /* A bit for each of tf_mpi_counts.children that its id, or that of an ancestor, depends on. */
    TF_COMM_LINEAGE,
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

static inline uint64_t tf_mpi_hash(uint64_t so_far, uint64_t value)
{
    return tf_scramble(tf_scramble(so_far + 1) + value);
}

/* All that this process has sent to one rank. */
struct tf_mpi_peer {
    uint64_t rank; /* 1 + its rank in MPI_COMM_WORLD; 0 in an unused slot */
    uint64_t messages;
    uint64_t bytes;
};

/* A channel is the messages of one sender and receiver whose communicator and tag hash to the same
 * one of 2^bits buckets. Sender and receiver each have counters for it. */
enum tf_mpi_counter {
    TF_MPI_SENT,
    TF_MPI_RECEIVED,
    TF_MPI_UNMATCHED, /* of the receives, those that may never have got a message */
    /* Messages that may have come without being counted. Its peer may be TF_MPI_ANY_PEER. */
    TF_MPI_UNCOUNTED,
};

#define TF_MPI_ANY_PEER UINT32_MAX
#define TF_MPI_MAX_CHANNEL_BITS 15U

struct tf_mpi_channel {
    uint32_t key; /* 0 in an unused slot */
    uint32_t sum; /* of a hash of each message's communicator and tag */
    uint64_t count;
};

/* Tags that are close, or multiples of a round number, get different buckets. */
static inline uint32_t tf_mpi_tag_bucket(uint64_t comm_id, uint32_t tag, unsigned bits)
{
    return (tag + (tag >> bits) + (tag >> 2 * bits) + (uint32_t)comm_id) & ((1U << bits) - 1);
}

/* What a message adds to the sum of its channel. */
static inline uint32_t tf_mpi_envelope_hash(uint64_t comm_id, uint32_t tag)
{
    return (uint32_t)tf_scramble(comm_id + tag + 1);
}

static inline uint32_t tf_mpi_channel_key(enum tf_mpi_counter counter, uint32_t world_rank,
                                          uint32_t bucket, unsigned bits)
{
    return (4 * world_rank + 4 + counter) << bits | bucket;
}

struct tf_mpi_key {
    enum tf_mpi_counter counter;
    uint32_t peer, bucket;
};

static inline struct tf_mpi_key tf_mpi_split_key(uint32_t key, unsigned bits)
{
    return (struct tf_mpi_key){key >> bits & 3, (key >> bits >> 2) - 1, key & ((1U << bits) - 1)};
}

/* What a function does, and so which counts a call of it can put out of step between ranks, by
 * bypassing the layer or by failing. */
enum tf_mpi_concern {
    TF_MPI_SENDS = 1,
    TF_MPI_RECEIVES = 2,
    TF_MPI_COMPLETES = 4,
    TF_MPI_COLLECTS = 8,
    TF_MPI_CONSTRUCTS = 16,
};

/* A function that the flush names as a possible cause if it finds those counts out of step. */
struct tf_mpi_suspect {
    tf_ref next;
    uint8_t concerns;
    uint8_t failed; /* a call of it returned an error; else its calls may bypass the layer */
    char name[46];
};

/* Communicators come and go without bound, so their counts are folded into checksums. Each member
 * adds a hash of its count times a coefficient, and the coefficients of a communicator's members
 * add up to 0. So a checksum adds up to 0 over all ranks if the members agree. The first of each
 * kind is MPI_COMM_WORLD's alone. */
#define TF_MPI_COLLECTIVE_SUMS 128U
#define TF_MPI_CHILDREN_SUMS 64U

/* A communicator's collectives go into two checksums, `which` being 0 and 1. */
static inline unsigned tf_mpi_collective_sum(uint64_t comm_id, unsigned which)
{
    return comm_id ? 1 + (uint16_t)(comm_id >> (32 + 16 * which)) % (TF_MPI_COLLECTIVE_SUMS - 1)
                   : 0;
}

static inline unsigned tf_mpi_children_sum(uint64_t comm_id)
{
    return comm_id ? 1 + (uint32_t)(comm_id >> 32) % (TF_MPI_CHILDREN_SUMS - 1) : 0;
}

/* What the flush compares between ranks, to learn whether their numbers mean the same. */
struct tf_mpi_counts {
    tf_ref channels; /* an array of struct tf_mpi_channel */
    uint32_t channel_slots;
    uint32_t channel_bits;
    tf_ref suspects;
    uint32_t bypassed; /* the concerns of all functions whose calls may bypass the layer */
    /* MPI_Finalize was reached on all ranks, and what was still pending was accounted for. Only
     * then are `collectives`, `unmatched` and `uncounted` complete. */
    uint16_t finalized;
    uint16_t has_unreceived;       /* messages had come that nobody received */
    uint64_t unmatched, uncounted; /* as the counters of those names, but in any channel */
    uint32_t collectives[TF_MPI_COLLECTIVE_SUMS];
    uint32_t children[TF_MPI_CHILDREN_SUMS];
};

/* X(identifier, what it counts). Each is a way to lose arrows, but never to get them wrong. */
#define TF_MPI_LOSSES(X)                                                                           \
    X(CHANNELS, "message ends have no arrows: the table of MPI channels is full")                  \
    X(REQUESTS, "MPI requests were not followed: their table is full")                             \
    X(COMMUNICATORS, "communicators have no arrows or collectives: their table is full")           \
    X(FOREIGN, "communicators have no arrows or collectives: they reach outside MPI_COMM_WORLD")   \
    X(COUNTERS, "communicators have no arrows from some point on: a receive was freed or went "    \
                "unfollowed before its sender was known, or a request was cancelled")              \
    X(CONCURRENT,                                                                                  \
      "message ends have no arrows: two threads used their peer and tag at the same time")         \
    X(PEERS, "messages are missing from the totals per pair: the table of peers is full")          \
    X(FREED, "messages have no arrows: their receives were freed instead of waited for")           \
    X(UNKNOWN, "ranks used communicators that have no arrows or collectives: those came from "     \
               "MPI_Comm_get_parent, from before MPI_Init, or from a call that tracefit did not "  \
               "see")                                                                              \
    X(NEIGHBOURS, "neighbourhood collectives are calls only: their data is in no arrow or total")  \
    X(PARTITIONED, "partitioned send requests are in the totals, but have no arrows")              \
    X(BYPASSED_WAITS, "messages have no arrows: tracefit did not see the calls that completed "    \
                      "their receives")

#define TF_ENUMERATOR(id, ...) TF_MPI_LOSS_##id,
enum tf_mpi_loss { TF_MPI_LOSSES(TF_ENUMERATOR) TF_MPI_LOSS_N };
#undef TF_ENUMERATOR

/* header.sections[TF_SECTION_MPI] */
struct tf_mpi_section {
    tf_ref peers; /* an array of struct tf_mpi_peer */
    uint32_t peer_slots;
    struct tf_mpi_peer others; /* sent outside MPI_COMM_WORLD, or to a peer that got no slot */
    uint64_t collectives;      /* that this process was the first member of */
    uint64_t losses[15];       /* by enum tf_mpi_loss */
    tf_ref counts;             /* 0 in version 1 */
    uint32_t reserved;
};

_Static_assert(sizeof(struct tf_mpi_section) == 168, "part of the format");

#endif
