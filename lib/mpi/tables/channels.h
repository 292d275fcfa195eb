/* Gives messages sequence numbers on which sender and receiver agree without communicating, in a
 * table that no program can outgrow by its tags or communicators. It also keeps the totals per
 * peer. All of it needs the lock.
 *
 * MPI keeps the order of messages with one sender, receiver, communicator and tag. A counter for
 * each of those would be unbounded, so the (communicator, tag) pairs of a peer and direction are
 * hashed to a fixed number of channels. A channel counts its messages and sums a hash of their
 * pairs. Where count and sum agree on both sides, the two have seen the same pairs equally often,
 * in whatever order: a message with the same pair is then the same message. So when two pairs of
 * one channel are received in another order than they were sent, those messages lose their arrows.
 * They never get wrong ones, and the two sides agree again afterwards.
 *
 * All that holds if both sides see every message, which the flush checks. */
#ifndef TF_MPI_TABLES_CHANNELS_H
#define TF_MPI_TABLES_CHANNELS_H

#include "mpi/tables/comms.h"

extern TF_HIDDEN struct tf_mpi_channels {
    struct tf_mpi_channel *slots;
    uint32_t mask;
    uint32_t room; /* slots that may yet be taken */
    uint32_t bits; /* log2 of a peer's channels in one direction; the same on all ranks */
    uint32_t peer_mask;
    struct tf_mpi_peer *peers;
} tf_mpi_channels;

/* All that numbering needs to know of one envelope. The latest are cached, by a hash. */
struct tf_mpi_route {
    _Alignas(64) uint64_t comm; /* its serial */
    int peer, tag;
    struct tf_mpi_channel *channel; /* null if there was no room */
    struct tf_mpi_peer *totals;     /* likewise; only for sends */
    uint64_t phase;                 /* see tf_mpi_phase */
    uint32_t hash;                  /* of its communicator and tag */
    uint32_t world_rank;
    uint64_t number, bytes; /* of its latest message: see tf_mpi_number and wrappers/fused.h */
};

#define TF_MPI_ROUTE_BITS 7U
extern TF_HIDDEN struct tf_mpi_route tf_mpi_routes[1U << TF_MPI_ROUTE_BITS][2];

/* The bits that this rank has room for. All start with the least of these. */
unsigned tf_mpi_channel_bits(uint32_t ranks);
bool tf_mpi_channels_start(struct tf_mpi_section *section, uint32_t ranks, unsigned bits);

/* Adds to TF_MPI_UNMATCHED or TF_MPI_UNCOUNTED; without room, to that of all channels. */
void tf_mpi_count_uncertain(enum tf_mpi_counter counter, uint32_t world_rank, uint32_t bucket,
                            uint64_t count);

TF_INLINE uint32_t tf_mpi_bucket_of_tag(const struct tf_mpi_comm *comm, uint32_t tag)
{
    return tf_mpi_tag_bucket(comm->id, tag, tf_mpi_channels.bits);
}

struct tf_mpi_route *tf_mpi_fill_route(struct tf_mpi_route *route, const struct tf_mpi_comm *comm,
                                       enum tf_mpi_kind kind, int peer, int tag);

/* `kind` is TF_KIND_SEND or _RECEIVE. It is good until the next of that kind is looked up. */
TF_INLINE struct tf_mpi_route *tf_mpi_route(const struct tf_mpi_comm *comm, enum tf_mpi_kind kind,
                                            int peer, int tag)
{
    uint32_t hash = (uint32_t)peer * 0x9e3779b1U + (uint32_t)tag * 0x6a09e667U + (uint32_t)comm->id;
    struct tf_mpi_route *route =
        &tf_mpi_routes[hash >> (32 - TF_MPI_ROUTE_BITS)][kind == TF_KIND_SEND];
    return TF_LIKELY(route->peer == peer && route->tag == tag && route->comm == comm->serial)
               ? route
               : tf_mpi_fill_route(route, comm, kind, peer, tag);
}

/* Counts a message, and returns its number: from 1, or 0 if there was no room for the channel. */
TF_INLINE uint64_t tf_mpi_number(struct tf_mpi_route *route)
{
    struct tf_mpi_channel *channel = route->channel;
    if (TF_UNLIKELY(!channel)) {
        tf_mpi_count_loss(TF_MPI_LOSS_CHANNELS);
        return route->number = 0;
    }
    channel->sum += route->hash;
    return route->number = ++channel->count;
}

/* Of the message that has just got a number. It is 0 while the channel has had only one pair. */
TF_INLINE uint32_t tf_mpi_checksum(const struct tf_mpi_route *route)
{
    return route->channel->sum - (uint32_t)route->number * route->hash;
}

/* A message's number plus this decides its band. Small tags add nothing, so that
 * the messages of one time step stay or go together. Others do: with a fresh tag on each message,
 * all channels would have the same count, and messages would be dropped in long runs. */
TF_INLINE uint64_t tf_mpi_phase(const struct tf_mpi_comm *comm, uint32_t tag)
{
    return (comm->id >> 32) + (tag < 32 ? 0 : tag * UINT64_C(0x9e3779b1));
}

/* `messages` is 1, or -1 to take one back. */
void tf_mpi_count_sent(uint32_t world_rank, int messages, uint64_t bytes);

TF_INLINE void tf_mpi_count_sent_by(const struct tf_mpi_route *route, uint64_t bytes)
{
    struct tf_mpi_peer *totals = route->totals;
    if (TF_UNLIKELY(!totals)) {
        tf_mpi_count_sent(route->world_rank, 1, bytes);
        return;
    }
    totals->messages++;
    totals->bytes += bytes;
}

#endif
