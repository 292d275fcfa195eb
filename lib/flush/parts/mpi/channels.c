#include "flush/parts/mpi/channels.h"

#include <string.h>

#include "flush/job/clock.h"

/* A clock read is not ordered with the loads and stores around it. */
#define CLOCK_READ_MARGIN_NS 1000U

/* Between hosts, the error of the measurements does not cover a drift that changes. */
#define DRIFT_DIVISOR 10000U

/* More sends than any run has. */
#define ANY_NUMBER (UINT64_C(1) << 40)

struct counters {
    uint64_t count, sent; /* the latter is the sender's count, where this rank receives */
    uint32_t sum, sent_sum;
    bool diverged;
};

/* What a rank tells those that it has channels with. */
struct peer {
    uint32_t rank;
    bool has_answered;
    bool finalized;     /* see tf_mpi_counts.finalized */
    bool is_full;       /* it had no room for the counters of some channels */
    uint64_t timebase;  /* a hash: equal on ranks whose times compare exactly */
    uint64_t until_ns;  /* it has counted the sends that began before this time, */
    uint64_t uncounted; /* except for at most this many */
};

struct count_packet {
    uint32_t key; /* as the addressee has it */
    uint32_t sum;
    uint64_t count;
};

static struct counters *add_counter(struct tf_channels *channels, uint32_t key)
{
    return tf_table_value(&channels->counters, tf_table_add(&channels->counters, &key, sizeof key));
}

static struct counters *find_counter(const struct tf_channels *channels, enum tf_mpi_counter which,
                                     uint32_t peer, uint32_t bucket)
{
    uint32_t key = tf_mpi_channel_key(which, peer, bucket, channels->bits);
    uint32_t index = tf_table_find(&channels->counters, &key, sizeof key);
    return index == TF_NONE ? NULL : tf_table_value(&channels->counters, index);
}

static uint64_t count_of(const struct tf_channels *channels, enum tf_mpi_counter which,
                         uint32_t peer, uint32_t bucket)
{
    const struct counters *counter = find_counter(channels, which, peer, bucket);
    return counter ? counter->count : 0;
}

static struct tf_mpi_key key_at(const struct tf_channels *channels, uint32_t index)
{
    return tf_mpi_split_key(*(const uint32_t *)tf_table_key(&channels->counters, index),
                            channels->bits);
}

/* Null unless it has counts to compare. */
static const struct peer *find_peer(const struct tf_channels *channels, uint32_t rank)
{
    uint32_t index = tf_table_find(&channels->peers, &rank, sizeof rank);
    const struct peer *peer = index == TF_NONE ? NULL : tf_table_value(&channels->peers, index);
    return peer && peer->has_answered ? peer : NULL;
}

static void read_counters(struct tf_channels *channels, struct tf_flush *flush, tf_ref ref)
{
    const struct tf_mpi_counts *counts = TF_IMAGE_AT(&flush->image, ref, struct tf_mpi_counts);
    if (!counts)
        return;
    if (counts->channel_bits > TF_MPI_MAX_CHANNEL_BITS) {
        tf_image_damaged(&flush->image, "the table of MPI channels is broken");
        return;
    }
    const struct tf_mpi_channel *slots =
        tf_image_at(&flush->image, counts->channels, counts->channel_slots * sizeof *slots,
                    _Alignof(struct tf_mpi_channel));
    channels->counts = slots ? counts : NULL;
    channels->bits = counts->channel_bits;
    for (uint32_t i = 0; slots && i < counts->channel_slots; i++) {
        struct tf_mpi_key key = tf_mpi_split_key(slots[i].key, channels->bits);
        if (key.peer < flush->tree.ranks)
            tf_table_add(&channels->peers, &key.peer, sizeof key.peer);
        else if (key.counter != TF_MPI_UNCOUNTED)
            continue;
        *add_counter(channels, slots[i].key) =
            (struct counters){.count = slots[i].count, .sum = slots[i].sum};
    }
}

/* A send is counted when its call returns. A thread that is in no MPI call as far as its stack
 * shows may be in one that is not being recorded. */
static uint64_t sends_under_way(struct tf_image *image, const struct tf_thread *thread)
{
    uint64_t sends = 0;
    bool is_in_mpi = false;
    TF_FOR_EACH_FRAME(frame, image, thread)
    {
        const struct tf_path *path =
            TF_IMAGE_AT(image, tf_image_offset(image, frame->path), struct tf_path);
        const struct tf_region *region =
            path ? TF_IMAGE_AT(image, path->region, struct tf_region) : NULL;
        if (!region || region->activity != TF_ACTIVITY_MPI)
            continue;
        const char *name = tf_image_text(image, region->name);
        if (strncmp(name, "MPI_", 4) != 0 || strcmp(name, "MPI_Startall") == 0)
            return ANY_NUMBER;
        is_in_mpi = true;
        sends += strcasestr(name, "send") || strcmp(name, "MPI_Start") == 0;
    }
    return is_in_mpi ? sends : 1;
}

static uint64_t timebase_of(const struct tf_timebase *time)
{
    return tf_mpi_hash(tf_mpi_hash(time->origin.ticks, time->origin.monotonic_ns),
                       (uint64_t)time->tick_length);
}

static struct peer describe_self(const struct tf_channels *channels, struct tf_flush *flush,
                                 const struct tf_mpi_section *section)
{
    struct peer self = {.rank = flush->tree.rank,
                        .has_answered = true,
                        .finalized = channels->counts->finalized,
                        .is_full = section->losses[TF_MPI_LOSS_CHANNELS],
                        .timebase = timebase_of(&flush->time),
                        .until_ns = UINT64_MAX};
    if (self.finalized)
        return self;
    /* The end of a snapshot is read after its tables were copied. */
    uint64_t until = flush->image.header.state == TF_IMAGE_SNAPSHOT ? 0 : flush->time.end;
    for (uint32_t i = 0; i < flush->location_count; i++) {
        const struct tf_thread *thread = flush->locations[i].thread;
        if (thread->kind != TF_THREAD_PROGRAM || thread->ended_time)
            continue;
        self.uncounted += sends_under_way(&flush->image, thread);
        until = thread->now > until ? thread->now : until;
    }
    self.until_ns = tf_job_ns(flush, until);
    return self;
}

static void take_peer(void *context, const void *packet, size_t size)
{
    struct tf_table *peers = &((struct tf_channels *)context)->peers;
    const struct peer *peer = packet;
    memcpy(tf_table_value(peers, tf_table_add(peers, &peer->rank, sizeof peer->rank)), peer, size);
}

/* Only one of two ranks may know of their channel, so each answers those that it had not met. */
static void exchange_peers(struct tf_channels *channels, struct tf_flush *flush,
                           const struct peer *self)
{
    uint32_t told = 0;
    for (int round = 0; round < 2; round++) {
        struct tf_bytes outbox = {0};
        for (; channels->counts && told < channels->peers.count; told++)
            tf_post(&outbox, *(const uint32_t *)tf_table_key(&channels->peers, told), self,
                    sizeof *self);
        tf_deliver(&flush->tree, &outbox, take_peer, channels);
    }
}

/* Sends to their peers all counters of sends, or those of receives that have diverged. */
static void tell_peers(struct tf_channels *channels, struct tf_flush *flush,
                       enum tf_mpi_counter which, tf_consume *take)
{
    enum tf_mpi_counter other = which == TF_MPI_SENT ? TF_MPI_RECEIVED : TF_MPI_SENT;
    struct tf_bytes outbox = {0};
    for (uint32_t i = 0; i < channels->counters.count; i++) {
        struct tf_mpi_key key = key_at(channels, i);
        const struct counters *counter = tf_table_value(&channels->counters, i);
        if (key.counter != which || (which == TF_MPI_RECEIVED && !counter->diverged) ||
            !find_peer(channels, key.peer))
            continue;
        struct count_packet packet = {
            tf_mpi_channel_key(other, flush->tree.rank, key.bucket, channels->bits), counter->sum,
            counter->count};
        tf_post(&outbox, key.peer, &packet, sizeof packet);
    }
    tf_deliver(&flush->tree, &outbox, take, channels);
    if (channels->counters.failed || channels->peers.failed)
        tf_flush_fail(flush, "out of memory");
}

static void take_count(void *channels, const void *data, size_t size)
{
    (void)size;
    const struct count_packet *packet = data;
    struct counters *counter = add_counter(channels, packet->key);
    counter->sent = packet->count;
    counter->sent_sum = packet->sum;
}

static void note_divergence(struct tf_channels *channels, const struct tf_flush *flush,
                            struct counters *counter, uint32_t sender, enum tf_divergence_sign sign)
{
    if (counter->diverged || sign == TF_DIVERGENCE_NONE)
        return;
    counter->diverged = true;
    channels->concerns |= TF_MPI_RECEIVES | TF_MPI_COMPLETES;
    if (!channels->diverged.count++)
        channels->diverged = (struct tf_divergence){
            1, sign, sender, flush->tree.rank, counter->sent, counter->count};
}

static enum tf_divergence_sign judge(const struct tf_channels *channels, const struct peer *self,
                                     const struct peer *sender, uint32_t bucket,
                                     const struct counters *counter)
{
    const struct tf_mpi_counts *counts = channels->counts;
    uint64_t sent = counter->sent, received = counter->count;
    if ((!sent && sender->is_full) || (!received && self->is_full))
        return TF_DIVERGENCE_NONE;
    /* Messages that are in flight cannot be told from those that were received unseen. */
    if (sent > received && (counts->bypassed & TF_MPI_RECEIVES))
        return TF_DIVERGENCE_COUNTS;
    if (!self->finalized || !sender->finalized || (!received && counts->has_unreceived))
        return TF_DIVERGENCE_NONE;
    uint64_t fewer = counts->unmatched + count_of(channels, TF_MPI_UNMATCHED, sender->rank, bucket);
    uint64_t more = counts->uncounted + count_of(channels, TF_MPI_UNCOUNTED, sender->rank, bucket) +
                    count_of(channels, TF_MPI_UNCOUNTED, TF_MPI_ANY_PEER, bucket);
    if (sent + fewer < received || sent > received + more)
        return TF_DIVERGENCE_COUNTS;
    /* As many receives as sends have to be the same messages, unless one of each is left over. */
    return sent == received && !(fewer && more) && counter->sent_sum != counter->sum
               ? TF_DIVERGENCE_TAGS
               : TF_DIVERGENCE_NONE;
}

void tf_channels_compare(struct tf_channels *channels, struct tf_flush *flush)
{
    channels->counters.value_size = sizeof(struct counters);
    channels->peers.value_size = sizeof(struct peer);
    const struct tf_mpi_section *section = tf_mpi_section_of(&flush->image);
    if (section)
        read_counters(channels, flush, section->counts);
    struct peer self =
        section && channels->counts ? describe_self(channels, flush, section) : (struct peer){0};
    tf_release_image(flush);
    exchange_peers(channels, flush, &self);
    tell_peers(channels, flush, TF_MPI_SENT, take_count);

    for (uint32_t i = 0; channels->counts && i < channels->counters.count; i++) {
        struct tf_mpi_key key = key_at(channels, i);
        struct counters *counter = tf_table_value(&channels->counters, i);
        const struct peer *sender = find_peer(channels, key.peer);
        if (!sender || key.counter != TF_MPI_RECEIVED)
            continue;
        note_divergence(channels, flush, counter, sender->rank,
                        judge(channels, &self, sender, key.bucket, counter));
        struct tf_unbalanced difference = {sender->rank, key.bucket,
                                           (int64_t)(counter->sent - counter->count),
                                           counter->sent_sum - counter->sum, counter->count};
        if (!self.finalized && (difference.count || difference.sum))
            tf_bytes_add(&channels->unbalanced, &difference, sizeof difference);
        channels->awaits_sends |= !counter->diverged && counter->count > counter->sent;
    }
}

uint64_t tf_clock_margin_ns(const struct tf_channels *channels, const struct tf_flush *flush,
                            uint32_t peer)
{
    const struct tf_flush_job *job = &flush->job;
    const struct peer *known = job->clock_error_ns ? find_peer(channels, peer) : NULL;
    if (!job->clock_error_ns || (known && known->timebase == timebase_of(&flush->time)))
        return CLOCK_READ_MARGIN_NS;
    return CLOCK_READ_MARGIN_NS + job->clock_error_ns +
           (job->end_ns - job->start_ns) / DRIFT_DIVISOR;
}

static struct counters *counter_of(const struct tf_channels *channels, const struct tf_comm *comm,
                                   const struct tf_record *endpoint)
{
    return find_counter(
        channels, endpoint->kind == TF_KIND_SEND ? TF_MPI_SENT : TF_MPI_RECEIVED,
        tf_peer_of(comm, endpoint),
        tf_mpi_tag_bucket(comm->id, (uint32_t)endpoint->fields[TF_ENDPOINT_TAG], channels->bits));
}

void tf_channels_judge_receive(struct tf_channels *channels, const struct tf_flush *flush,
                               const struct tf_comm *comm, const struct tf_record *endpoint,
                               bool conflict)
{
    const struct peer *sender = find_peer(channels, tf_peer_of(comm, endpoint));
    struct counters *counter =
        sender && channels->counts ? counter_of(channels, comm, endpoint) : NULL;
    if (!counter || (!counter->sent && sender->is_full))
        return;
    if (conflict && !(endpoint->fields[TF_ENDPOINT_FLAGS] & TF_ENDPOINT_INEXACT))
        note_divergence(channels, flush, counter, sender->rank, TF_DIVERGENCE_CONFLICT);
    /* Where tags share the channel, those with lower numbers need not have been sent yet. */
    if (!endpoint->fields[TF_ENDPOINT_CHECKSUM] &&
        endpoint->fields[TF_ENDPOINT_NUMBER] > counter->sent + sender->uncounted &&
        tf_job_ns(flush, endpoint->end) + tf_clock_margin_ns(channels, flush, sender->rank) <
            sender->until_ns)
        note_divergence(channels, flush, counter, sender->rank, TF_DIVERGENCE_COUNTS);
}

static void take_verdict(void *context, const void *packet, size_t size)
{
    (void)size;
    struct tf_channels *channels = context;
    add_counter(channels, ((const struct count_packet *)packet)->key)->diverged = true;
    channels->concerns |= TF_MPI_SENDS | TF_MPI_COMPLETES;
}

void tf_channels_agree(struct tf_channels *channels, struct tf_flush *flush)
{
    tell_peers(channels, flush, TF_MPI_RECEIVED, take_verdict);
    tf_table_free(&channels->peers);
    if (!channels->concerns)
        tf_table_free(&channels->counters);
}

bool tf_channel_has_diverged(const struct tf_channels *channels, const struct tf_comm *comm,
                             const struct tf_record *endpoint)
{
    const struct counters *counter =
        channels->concerns ? counter_of(channels, comm, endpoint) : NULL;
    return counter && counter->diverged;
}
