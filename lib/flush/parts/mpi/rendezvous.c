#include "flush/parts/mpi/rendezvous.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* Keys in one round. Recovery has all ranks in one process, and they share KEYS_IN_ALL. */
#define SLICE_SIZE 16384U
#define MIN_SLICE_SIZE 1024U
#define KEYS_IN_ALL (1U << 19)

#define ROUNDS_WITHOUT_FILE 3U

/* The scratch file is written through one buffer for each slice, which together hold this many. */
#define BUFFERED_KEYS (1U << 16)
#define MIN_BUFFER_SIZE 8U

struct key_packet {
    struct tf_match_key key;
    uint64_t from;
};

/* How many keys of one slice are in the scratch file, and how many more in its buffer. */
struct slice {
    uint32_t written, buffered;
};

struct exchange {
    struct tf_rendezvous *plan;
    struct tf_tree *tree;
    uint64_t rounds, round;
    struct tf_bytes outbox, arrivals;

    int file; /* or -1 */
    bool file_failed;
    struct slice *slices;
    uint32_t slice_capacity; /* in the file */
    struct tf_match_key *buffers;
    uint32_t buffer_size;
};

static uint64_t slice_of(const struct exchange *exchange, struct tf_match_key key)
{
    return (key.hash >> 32) * exchange->rounds >> 32;
}

static off_t offset_of(const struct exchange *exchange, uint64_t slice, uint32_t position)
{
    return (off_t)((slice * exchange->slice_capacity + position) * sizeof(struct tf_match_key));
}

static void write_buffer(struct exchange *exchange, uint64_t index)
{
    struct slice *slice = &exchange->slices[index];
    size_t size = slice->buffered * sizeof(struct tf_match_key);
    exchange->file_failed =
        exchange->file_failed || slice->written + slice->buffered > exchange->slice_capacity ||
        pwrite(exchange->file, exchange->buffers + index * exchange->buffer_size, size,
               offset_of(exchange, index, slice->written)) != (ssize_t)size;
    slice->written += slice->buffered;
    slice->buffered = 0;
}

static void buffer_key(void *taker, struct tf_match_key key)
{
    struct exchange *exchange = taker;
    uint64_t index = slice_of(exchange, key);
    exchange->buffers[index * exchange->buffer_size + exchange->slices[index].buffered++] = key;
    if (exchange->slices[index].buffered == exchange->buffer_size)
        write_buffer(exchange, index);
}

/* It lies beside the trace: /tmp is memory on many compute nodes. */
static int open_scratch(const char *directory)
{
    char *path;
    if (asprintf(&path, "%s/.pairing-XXXXXX", directory) < 0)
        return -1;
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

/* If that does not work, each round goes through the image again. */
static void spill_keys(struct exchange *exchange)
{
    struct tf_rendezvous *plan = exchange->plan;
    /* The hashes spread evenly, so this is over ten standard deviations above a slice's mean. What
     * a slice does not use stays a hole in the file. */
    uint64_t mean = plan->count / exchange->rounds;
    exchange->slice_capacity = (uint32_t)(mean + mean / 4 + 256);
    exchange->buffer_size = (uint32_t)MAX(BUFFERED_KEYS / exchange->rounds, MIN_BUFFER_SIZE);
    exchange->slices = calloc(exchange->rounds, sizeof *exchange->slices);
    exchange->buffers =
        malloc(exchange->rounds * exchange->buffer_size * sizeof *exchange->buffers);
    if (exchange->slices && exchange->buffers)
        exchange->file = open_scratch(plan->flush->request->directory);
    if (exchange->file >= 0) {
        plan->each_key(plan->context, buffer_key, exchange);
        for (uint64_t i = 0; i < exchange->rounds; i++)
            write_buffer(exchange, i);
    }
    free(exchange->buffers);
}

static void post_key(void *taker, struct tf_match_key key)
{
    struct exchange *exchange = taker;
    if (slice_of(exchange, key) == exchange->round)
        tf_post(&exchange->outbox, (uint32_t)key.hash % exchange->tree->ranks,
                &(struct key_packet){key, exchange->tree->rank}, sizeof(struct key_packet));
}

static bool post_from_file(struct exchange *exchange)
{
    if (exchange->file < 0 || exchange->file_failed)
        return false;
    size_t count = exchange->slices[exchange->round].written;
    struct tf_match_key *keys = malloc((count + 1) * sizeof *keys);
    bool whole =
        keys && pread(exchange->file, keys, count * sizeof *keys,
                      offset_of(exchange, exchange->round, 0)) == (ssize_t)(count * sizeof *keys);
    for (size_t i = 0; whole && i < count; i++)
        post_key(exchange, keys[i]);
    free(keys);
    return whole;
}

static void take_arrival(void *arrivals, const void *packet, size_t size)
{
    tf_bytes_add(arrivals, packet, size);
}

/* Of the keys with one hash. */
struct key_sum {
    uint64_t hash;
    uint64_t terms;
    uint32_t from, to;
    int32_t shares;
    bool conflict;
};

/* A hash of 0 marks an unused sum; it is as unlikely as two hashes that are equal by chance. */
static struct key_sum *sum_of(struct key_sum *sums, size_t mask, const struct tf_match_key *key)
{
    size_t slot = (size_t)(key->hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) & mask;
    while (sums[slot].hash && sums[slot].hash != key->hash)
        slot = (slot + 1) & mask;
    if (!sums[slot].hash)
        sums[slot] = (struct key_sum){key->hash, key->terms, 0, UINT32_MAX, 0, false};
    return &sums[slot];
}

static void add_key(struct key_sum *sum, const struct tf_match_key *key)
{
    sum->shares = (int32_t)((int64_t)sum->shares + key->share);
    sum->from = MAX(sum->from, key->from);
    sum->to = MIN(sum->to, key->to);
    sum->conflict |= key->terms != sum->terms || sum->from > sum->to;
}

/* An answer is twice the key's number, plus 1 for a conflict. One that lacks partners has none. */
static void answer_arrivals(struct exchange *exchange)
{
    const struct key_packet *packets = (const struct key_packet *)exchange->arrivals.data;
    size_t count = exchange->arrivals.size / sizeof *packets, slots = 2;
    while (slots < count + count / 4 + 1)
        slots *= 2;
    struct key_sum *sums = tf_flush_alloc(exchange->plan->flush, slots, sizeof *sums);
    for (size_t i = 0; sums && i < count; i++)
        add_key(sum_of(sums, slots - 1, &packets[i].key), &packets[i].key);
    for (size_t i = 0; sums && i < count; i++) {
        const struct key_sum *sum = sum_of(sums, slots - 1, &packets[i].key);
        uint64_t answer = 2 * (uint64_t)packets[i].key.number + sum->conflict;
        if (sum->conflict || sum->shares == 0)
            tf_post(&exchange->outbox, (uint32_t)packets[i].from, &answer, sizeof answer);
    }
    free(sums);
    exchange->tree->failed |= exchange->arrivals.failed;
    tf_bytes_free(&exchange->arrivals);
}

static void take_answer(void *context, const void *packet, size_t size)
{
    (void)size;
    struct tf_rendezvous *plan = context;
    uint64_t answer = *(const uint64_t *)packet, number = answer / 2;
    uint8_t *bitmap = answer % 2 ? plan->conflicts : plan->matched;
    if (bitmap && number < plan->numbers)
        bitmap[number / 8] |= (uint8_t)(1U << number % 8);
    plan->has_conflicts |= answer % 2;
}

bool tf_rendezvous(struct tf_rendezvous *plan)
{
    struct tf_flush *flush = plan->flush;
    uint64_t size = flush->request->live ? SLICE_SIZE : KEYS_IN_ALL / flush->tree.ranks;
    size = MAX(MIN(size, SLICE_SIZE), MIN_SLICE_SIZE);
    plan->matched = tf_flush_alloc(flush, plan->numbers / 8 + 1, 1);
    plan->conflicts = tf_flush_alloc(flush, plan->numbers / 8 + 1, 1);
    struct exchange exchange = {
        .plan = plan, .tree = &flush->tree, .rounds = (plan->count + size - 1) / size, .file = -1};
    tf_allreduce(&flush->tree, &exchange.rounds, sizeof exchange.rounds, tf_combine_max);
    if (plan->count && exchange.rounds > ROUNDS_WITHOUT_FILE)
        spill_keys(&exchange);
    for (; exchange.round < exchange.rounds; exchange.round++) {
        if (plan->count && !post_from_file(&exchange))
            plan->each_key(plan->context, post_key, &exchange);
        tf_deliver(&flush->tree, &exchange.outbox, take_arrival, &exchange.arrivals);
        answer_arrivals(&exchange);
        tf_deliver(&flush->tree, &exchange.outbox, take_answer, plan);
    }
    if (exchange.file >= 0)
        close(exchange.file);
    free(exchange.slices);
    return plan->matched && plan->conflicts;
}
