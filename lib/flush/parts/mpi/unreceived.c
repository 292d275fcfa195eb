#include "flush/parts/mpi/unreceived.h"

/* The tags that are tried: so many in each channel, which reaches 65,535 or more; and in all. A
 * try is right by chance once in 2^32. */
#define TAGS_PER_CHANNEL 4096U
#define MOST_TRIES (1U << 21)

struct tag_search {
    const struct tf_unreceived_search *given;
    struct tf_bytes *found;
    uint32_t tries;
};

static uint32_t hash_of(const struct tag_search *search, uint32_t comm, uint32_t tag)
{
    return tf_mpi_envelope_hash(search->given->comm_ids[comm], tag);
}

static bool find_envelope(struct tag_search *search, const struct tf_unbalanced *channel,
                          struct tf_unreceived *message)
{
    unsigned bits = search->given->channels->bits;
    for (uint32_t high = 0; high < TAGS_PER_CHANNEL && search->tries < MOST_TRIES; high++) {
        for (uint32_t comm = 0; comm < search->given->comm_count; comm++, search->tries++) {
            uint32_t first = tf_mpi_tag_bucket(search->given->comm_ids[comm], high << bits, bits);
            uint32_t tag = high << bits | ((channel->bucket - first) & ((1U << bits) - 1));
            if (hash_of(search, comm, tag) * (uint32_t)channel->count == channel->sum) {
                message->comm = comm;
                message->tag = tag;
                return true;
            }
        }
    }
    return false;
}

/* Adds the messages if they are all alike, or `anyway`. */
static bool add_alike(struct tag_search *search, const struct tf_unbalanced *channel, bool anyway)
{
    struct tf_unreceived message = {channel->sender, TF_NONE, 0, channel->count,
                                    !channel->received};
    if (!channel->count)
        return !channel->sum;
    if (!find_envelope(search, channel, &message) && !anyway)
        return false;
    tf_bytes_add(search->found, &message, sizeof message);
    return true;
}

/* What the flush knows of one channel. Its receives are linked by their indexes. */
struct open_channel {
    struct tf_unbalanced surplus; /* if each of them has got its message */
    uint32_t last_receive;        /* 1 + its index */
};

static void explain(struct tag_search *search, const struct open_channel *channel,
                    const uint32_t *earlier)
{
    const struct tf_counted_receive *receives = search->given->receives;
    struct tf_unbalanced all = channel->surplus;
    for (uint32_t i = channel->last_receive; i; i = earlier[i - 1]) {
        all.count++;
        all.sum += hash_of(search, receives[i - 1].comm, receives[i - 1].tag);
        all.received -= all.received > 0;
    }
    bool is_balanced = !channel->surplus.count && !channel->surplus.sum;
    if (!is_balanced && add_alike(search, &all, !channel->last_receive))
        return;
    if (!add_alike(search, &channel->surplus, false)) {
        struct tf_unreceived unknown = {all.sender, TF_NONE, 0, all.count, false};
        tf_bytes_add(search->found, &unknown, sizeof unknown);
        return;
    }
    for (uint32_t i = channel->last_receive; i; i = earlier[i - 1]) {
        struct tf_unreceived message = {all.sender, receives[i - 1].comm, receives[i - 1].tag, 1,
                                        false};
        tf_bytes_add(search->found, &message, sizeof message);
    }
}

static struct open_channel *channel_of(struct tf_table *channels, uint32_t sender, uint32_t bucket)
{
    uint32_t key[] = {sender, bucket}, index = tf_table_add(channels, key, sizeof key);
    struct open_channel *channel = tf_table_value(channels, index);
    channel->surplus.sender = sender;
    channel->surplus.bucket = bucket;
    return channel;
}

void tf_find_unreceived(const struct tf_unreceived_search *given, struct tf_bytes *found)
{
    struct tag_search search = {given, found, 0};
    struct tf_table channels = {.value_size = sizeof(struct open_channel)};
    struct tf_bytes links = {0};
    uint32_t *earlier = tf_bytes_add(&links, NULL, (given->receive_count + 1) * sizeof *earlier);
    const struct tf_bytes *unbalanced = &given->channels->unbalanced;
    for (size_t at = 0; at < unbalanced->size; at += sizeof(struct tf_unbalanced)) {
        const struct tf_unbalanced *surplus = (const struct tf_unbalanced *)(unbalanced->data + at);
        channel_of(&channels, surplus->sender, surplus->bucket)->surplus = *surplus;
    }
    for (uint32_t i = 0; earlier && i < given->receive_count; i++) {
        const struct tf_counted_receive *receive = &given->receives[i];
        struct open_channel *channel = channel_of(
            &channels, receive->sender,
            tf_mpi_tag_bucket(given->comm_ids[receive->comm], receive->tag, given->channels->bits));
        earlier[i] = channel->last_receive;
        channel->last_receive = i + 1;
    }
    for (uint32_t i = 0; earlier && i < channels.count; i++)
        explain(&search, tf_table_value(&channels, i), earlier);
    found->failed |= links.failed || channels.failed || unbalanced->failed;
    tf_table_free(&channels);
    tf_bytes_free(&links);
}
