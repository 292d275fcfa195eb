#include "mpi/tables/channels.h"

#include <string.h>
#include <sys/param.h>

/* Of the table area, an eighth at most goes to channels and a twelfth to peers. */
#define CHANNEL_SHARE 8U
#define PEER_SHARE 12U

/* There is room for this many peers to use all their channels, and for more who use fewer. */
#define BUSY_PEERS 32U
#define MIN_BITS 4U

/* Ranks far apart can fall on one slot only where there are fewer slots than ranks. */
#define MAX_PEER_PROBES 32U

struct tf_mpi_channels tf_mpi_channels;
struct tf_mpi_route tf_mpi_routes[1U << TF_MPI_ROUTE_BITS][2];

static uint32_t channel_slots(void)
{
    return tf_mpi_slots(sizeof(struct tf_mpi_channel), CHANNEL_SHARE, UINT32_MAX);
}

unsigned tf_mpi_channel_bits(uint32_t ranks)
{
    uint32_t peers = MIN(MAX(ranks - 1, 1), BUSY_PEERS);
    unsigned bits = tf_log2(channel_slots() / 4 / peers | 1U << MIN_BITS);
    unsigned most = 29 - tf_log2(ranks); /* that a key has room for */
    return MIN(bits, MIN(most, TF_MPI_MAX_CHANNEL_BITS));
}

bool tf_mpi_channels_start(struct tf_mpi_section *section, uint32_t ranks, unsigned bits)
{
    TF_ASSERT(bits <= tf_mpi_channel_bits(ranks));
    uint32_t slots = channel_slots();
    uint32_t peers = tf_mpi_slots(sizeof(struct tf_mpi_peer), PEER_SHARE, ranks);
    tf_mpi_channels =
        (struct tf_mpi_channels){.slots = tf_mpi_alloc(slots * sizeof(struct tf_mpi_channel)),
                                 .mask = slots - 1,
                                 .room = slots - slots / 8,
                                 .bits = bits,
                                 .peer_mask = peers - 1,
                                 .peers = tf_mpi_alloc(peers * sizeof(struct tf_mpi_peer))};
    struct tf_mpi_counts *counts = tf_mpi.counts = tf_mpi_alloc(sizeof *counts);
    if (!tf_mpi_channels.slots || !tf_mpi_channels.peers || !counts)
        return false;
    memset(tf_mpi_routes, 0xff, sizeof tf_mpi_routes); /* no communicator has that serial */
    counts->channels = tf_mpi_ref_of(tf_mpi_channels.slots);
    counts->channel_slots = slots;
    counts->channel_bits = bits;
    section->counts = tf_mpi_ref_of(counts);
    section->peers = tf_mpi_ref_of(tf_mpi_channels.peers);
    section->peer_slots = peers;
    return true;
}

/* No slot is ever freed, so a channel has one from its first message on, or never. */
static struct tf_mpi_channel *find_or_add(uint32_t key)
{
    struct tf_mpi_channels *table = &tf_mpi_channels;
    for (uint32_t i = tf_mpi_slot_of(key, table->mask);; i++) {
        struct tf_mpi_channel *slot = &table->slots[i & table->mask];
        if (!slot->key && table->room) {
            slot->key = key;
            table->room--;
        }
        if (slot->key == key || !slot->key)
            return slot->key ? slot : NULL;
    }
}

static struct tf_mpi_peer *find_or_add_peer(uint32_t world_rank)
{
    for (uint32_t i = 0; i < MAX_PEER_PROBES; i++) {
        struct tf_mpi_peer *peer =
            &tf_mpi_channels.peers[(world_rank + i * (i + 1) / 2) & tf_mpi_channels.peer_mask];
        if (!peer->rank)
            peer->rank = world_rank + 1;
        if (peer->rank == world_rank + 1)
            return peer;
    }
    return NULL;
}

struct tf_mpi_route *tf_mpi_fill_route(struct tf_mpi_route *route, const struct tf_mpi_comm *comm,
                                       enum tf_mpi_kind kind, int peer, int tag)
{
    uint32_t world_rank = tf_mpi_member(comm->peers, (uint32_t)peer);
    route->comm = comm->serial;
    route->peer = peer;
    route->tag = tag;
    route->channel = find_or_add(
        tf_mpi_channel_key(kind == TF_KIND_SEND ? TF_MPI_SENT : TF_MPI_RECEIVED, world_rank,
                           tf_mpi_bucket_of_tag(comm, (uint32_t)tag), tf_mpi_channels.bits));
    route->totals = kind == TF_KIND_SEND ? find_or_add_peer(world_rank) : NULL;
    route->phase = tf_mpi_phase(comm, (uint32_t)tag);
    route->hash = tf_mpi_envelope_hash(comm->id, (uint32_t)tag);
    route->world_rank = world_rank;
    return route;
}

void tf_mpi_count_uncertain(enum tf_mpi_counter counter, uint32_t world_rank, uint32_t bucket,
                            uint64_t count)
{
    struct tf_mpi_channel *channel =
        find_or_add(tf_mpi_channel_key(counter, world_rank, bucket, tf_mpi_channels.bits));
    if (channel)
        channel->count += count;
    else if (counter == TF_MPI_UNMATCHED)
        tf_mpi.counts->unmatched += count;
    else
        tf_mpi.counts->uncounted += count;
}

void tf_mpi_count_sent(uint32_t world_rank, int messages, uint64_t bytes)
{
    struct tf_mpi_peer *peer = world_rank == TF_MPI_NO_RANK ? NULL : find_or_add_peer(world_rank);
    if (TF_UNLIKELY(!peer)) {
        tf_mpi.section->losses[TF_MPI_LOSS_PEERS] += world_rank != TF_MPI_NO_RANK;
        peer = &tf_mpi.section->others;
    }
    peer->messages += (uint64_t)messages;
    peer->bytes += (uint64_t)messages * bytes;
}
