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

struct tf_mpi_number {
    uint64_t count;    /* from 1; 0 if there was no room for the channel */
    uint32_t checksum; /* the channel's sum - count * this message's hash: 0 with one pair */
};

extern TF_HIDDEN struct tf_mpi_channels {
    struct tf_mpi_channel *slots;
    uint32_t mask;
    uint32_t room; /* slots that may yet be taken */
    uint32_t bits; /* log2 of a peer's channels in one direction; the same on all ranks */
    uint32_t peer_mask;
    struct tf_mpi_peer *peers;
} tf_mpi_channels;

/* The bits that this rank has room for. All start with the least of these. */
unsigned tf_mpi_channel_bits(uint32_t ranks);
bool tf_mpi_channels_start(struct tf_mpi_section *section, uint32_t ranks, unsigned bits);

struct tf_mpi_channel *tf_mpi_find_channel_slowly(uint32_t key);
struct tf_mpi_peer *tf_mpi_find_peer_slowly(uint32_t world_rank);

/* Adds to TF_MPI_UNMATCHED or TF_MPI_UNCOUNTED; without room, to that of all channels. */
void tf_mpi_count_uncertain(enum tf_mpi_counter counter, uint32_t world_rank, uint32_t bucket,
                            uint64_t count);

TF_INLINE uint32_t tf_mpi_bucket_of_tag(const struct tf_mpi_comm *comm, uint32_t tag)
{
    return tf_mpi_tag_bucket(comm->id, tag, tf_mpi_channels.bits);
}

TF_INLINE struct tf_mpi_channel *tf_mpi_find_channel(const struct tf_mpi_comm *comm,
                                                     enum tf_mpi_kind kind, uint32_t world_rank,
                                                     uint32_t tag)
{
    uint32_t key =
        tf_mpi_channel_key(kind == TF_KIND_SEND ? TF_MPI_SENT : TF_MPI_RECEIVED, world_rank,
                           tf_mpi_bucket_of_tag(comm, tag), tf_mpi_channels.bits);
    struct tf_mpi_channel *channel =
        &tf_mpi_channels.slots[tf_mpi_slot_of(key, tf_mpi_channels.mask)];
    return TF_LIKELY(channel->key == key) ? channel : tf_mpi_find_channel_slowly(key);
}

TF_INLINE uint32_t tf_mpi_pair_hash(const struct tf_mpi_comm *comm, uint32_t tag)
{
    return (uint32_t)tf_mpi_scramble(comm->id + tag + 1);
}

TF_INLINE struct tf_mpi_number tf_mpi_number(const struct tf_mpi_comm *comm, enum tf_mpi_kind kind,
                                             uint32_t world_rank, uint32_t tag)
{
    struct tf_mpi_channel *channel = tf_mpi_find_channel(comm, kind, world_rank, tag);
    if (TF_UNLIKELY(!channel))
        return (struct tf_mpi_number){0, 0};
    uint32_t hash = tf_mpi_pair_hash(comm, tag);
    uint64_t count = ++channel->count;
    channel->sum += hash;
    return (struct tf_mpi_number){count, channel->sum - (uint32_t)count * hash};
}

/* The number whose trailing zeros are a message's band. Small tags add nothing to it, so that the
 * messages of one time step stay or go together. Others do: with a fresh tag on each message, all
 * channels would have the same count, and messages would be dropped in long runs. */
TF_INLINE uint64_t tf_mpi_sequence(const struct tf_mpi_comm *comm, uint32_t tag, uint64_t count)
{
    return count + (comm->id >> 32) + (tag < 32 ? 0 : tag * UINT64_C(0x9e3779b1));
}

/* `messages` is 1, or -1 to take one back. */
TF_INLINE void tf_mpi_count_sent(uint32_t world_rank, int messages, uint64_t bytes)
{
    struct tf_mpi_peer *peer = &tf_mpi_channels.peers[world_rank & tf_mpi_channels.peer_mask];
    if (TF_UNLIKELY(peer->rank != (uint64_t)world_rank + 1))
        peer = tf_mpi_find_peer_slowly(world_rank);
    peer->messages += (uint64_t)messages;
    peer->bytes += (uint64_t)messages * bytes;
}

#endif
