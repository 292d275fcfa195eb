/* Numbers messages so that both ends agree without talking, in a table that no program can outgrow
 * by its tags or communicators. And keeps the totals per peer. All of it needs the lock.
 *
 * MPI keeps the order of messages with one sender, receiver, communicator and tag. A counter for
 * each of those would be unbounded, so the (communicator, tag) pairs of a peer and direction share
 * a fixed number of channels. A channel counts its messages and sums a hash of their pairs. Where
 * count and sum agree at both ends, the two have seen the same pairs equally often, in whatever
 * order: a message with the same pair is then the same message. So sharing can cost an arrow, when
 * two pairs of one channel are received in another order than they were sent, but never bends one,
 * and the ends fall into step again afterwards.
 *
 * All that holds if both ends see every message. The flush checks it: see
 * flush/parts/mpi/channels.h. */
#ifndef TF_MPI_TABLES_CHANNELS_H
#define TF_MPI_TABLES_CHANNELS_H

#include "mpi/tables/comms.h"

struct tf_mpi_number {
    uint64_t count; /* from 1; 0 if there was no room for the channel */
    uint32_t mix;   /* the sum, less what it would be if all were like this message */
};

struct tf_mpi_channels {
    struct tf_mpi_channel *slots;
    uint32_t mask;
    uint32_t room;
    uint32_t bits; /* of a peer's channels in one direction; the same on all ranks */
    uint32_t peer_mask;
    struct tf_mpi_peer *peers;
};

extern TF_HIDDEN struct tf_mpi_channels tf_mpi_channels;

/* The bits that this rank has room for. All start with the least of these. */
unsigned tf_mpi_channel_bits(uint32_t ranks);
bool tf_mpi_channels_start(struct tf_mpi_section *section, uint32_t ranks, unsigned bits);

struct tf_mpi_channel *tf_mpi_find_channel_slowly(uint32_t key);
struct tf_mpi_peer *tf_mpi_find_peer_slowly(uint32_t world_rank);

/* Adds to TF_MPI_UNMATCHED or TF_MPI_UNCOUNTED; without room, to that of all channels. */
void tf_mpi_count_doubt(enum tf_mpi_counter counter, uint32_t world_rank, uint32_t group,
                        uint64_t count);

TF_INLINE uint32_t tf_mpi_group_of_tag(const struct tf_mpi_comm *comm, uint32_t tag)
{
    return tf_mpi_tag_bucket(comm->id, tag, tf_mpi_channels.bits);
}

TF_INLINE struct tf_mpi_channel *tf_mpi_find_channel(const struct tf_mpi_comm *comm,
                                                     enum tf_mpi_direction direction,
                                                     uint32_t world_rank, uint32_t tag)
{
    uint32_t key = tf_mpi_channel_key((enum tf_mpi_counter)direction, world_rank,
                                      tf_mpi_group_of_tag(comm, tag), tf_mpi_channels.bits);
    struct tf_mpi_channel *channel =
        &tf_mpi_channels.slots[tf_mpi_slot_of(key, tf_mpi_channels.mask)];
    return TF_LIKELY(channel->key == key) ? channel : tf_mpi_find_channel_slowly(key);
}

TF_INLINE uint32_t tf_mpi_pair_hash(const struct tf_mpi_comm *comm, uint32_t tag)
{
    return (uint32_t)tf_mpi_scramble(comm->id + tag + 1);
}

TF_INLINE struct tf_mpi_number tf_mpi_number(const struct tf_mpi_comm *comm,
                                             enum tf_mpi_direction direction, uint32_t world_rank,
                                             uint32_t tag)
{
    struct tf_mpi_channel *channel = tf_mpi_find_channel(comm, direction, world_rank, tag);
    if (TF_UNLIKELY(!channel))
        return (struct tf_mpi_number){0, 0};
    uint32_t hash = tf_mpi_pair_hash(comm, tag);
    uint64_t count = ++channel->count;
    channel->sum += hash;
    return (struct tf_mpi_number){count, channel->sum - (uint32_t)count * hash};
}

/* What a message's band is taken from. Small tags add nothing, so that the messages of one time
 * step stay or go together. Others do, or a fresh tag on each message would thin out in bursts. */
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
