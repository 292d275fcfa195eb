#include "flush/collective/tree.h"

#include <string.h>
#include <sys/param.h>

#include "base/assert.h"
#include "base/binomial.h"

#define PIECE_SIZE 65536U

/* What precedes each item in a message. */
struct label {
    uint32_t size;
    uint32_t to;
};

static unsigned child_count(const struct tf_tree *tree)
{
    return tf_binomial_children(tree->rank, tree->ranks);
}

static void send_bytes(struct tf_tree *tree, uint32_t to, const struct tf_bytes *bytes)
{
    struct tf_transport *transport = tree->transport;
    tree->failed |= bytes->failed;
    const uint8_t *data = bytes->failed ? NULL : bytes->data;
    uint64_t size = data ? bytes->size : 0;
    transport->send(transport, to, &size, sizeof size);
    for (size_t at = 0; data && at < size; at += PIECE_SIZE)
        transport->send(transport, to, data + at, MIN(size - at, PIECE_SIZE));
}

/* Appends a message to `bytes` and returns its size. Without room, it still takes the message. */
static size_t receive_bytes(struct tf_tree *tree, uint32_t from, struct tf_bytes *bytes)
{
    static uint8_t drain[PIECE_SIZE];
    struct tf_transport *transport = tree->transport;
    uint64_t size;
    transport->receive(transport, from, &size, sizeof size);
    bool room = tf_bytes_reserve(bytes, size);
    for (size_t at = 0; at < size; at += PIECE_SIZE)
        transport->receive(transport, from, room ? bytes->data + bytes->size + at : drain,
                           MIN(size - at, PIECE_SIZE));
    if (transport->broken)
        return 0;
    bytes->size += room ? size : 0;
    tree->failed |= !room;
    return size;
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

void tf_post(struct tf_bytes *outbox, uint32_t to, const void *packet, size_t size)
{
    struct label *label = tf_bytes_add(outbox, NULL, sizeof *label + padded(size));
    if (label) {
        *label = (struct label){(uint32_t)size, to};
        memcpy(label + 1, packet, size);
    }
}

/* The item at `*at`, which moves on to the next; or null at the end. */
static const struct label *take(const struct tf_bytes *bytes, size_t *at)
{
    if (*at >= bytes->size)
        return NULL;
    const struct label *label = (const struct label *)(bytes->data + *at);
    *at += sizeof *label + padded(label->size);
    return label;
}

void tf_combine_max(void *into, const void *from)
{
    if (*(const uint64_t *)from > *(uint64_t *)into)
        *(uint64_t *)into = *(const uint64_t *)from;
}

void tf_combine_sum(void *into, const void *from)
{
    *(uint64_t *)into += *(const uint64_t *)from;
}

void tf_tree_reduce(struct tf_tree *tree, void *value, size_t size, tf_combine *combine)
{
    uint64_t other[TF_MAX_VALUE_SIZE / sizeof(uint64_t)];
    TF_ASSERT(size <= TF_MAX_VALUE_SIZE);
    for (unsigned child = 0; child < child_count(tree); child++) {
        tree->transport->receive(tree->transport, tf_binomial_child(tree->rank, child), other,
                                 size);
        combine(value, other);
    }
    if (tree->rank)
        tree->transport->send(tree->transport, tf_binomial_parent(tree->rank), value, size);
}

void tf_broadcast(struct tf_tree *tree, void *data, size_t size)
{
    if (tree->rank)
        tree->transport->receive(tree->transport, tf_binomial_parent(tree->rank), data, size);
    for (unsigned child = child_count(tree); child--;)
        tree->transport->send(tree->transport, tf_binomial_child(tree->rank, child), data, size);
}

void tf_allreduce(struct tf_tree *tree, void *value, size_t size, tf_combine *combine)
{
    tf_tree_reduce(tree, value, size, combine);
    tf_broadcast(tree, value, size);
}

uint32_t tf_lowest_rank(struct tf_tree *tree, bool condition)
{
    uint64_t inverse = condition ? TF_NONE - tree->rank : 0;
    tf_allreduce(tree, &inverse, sizeof inverse, tf_combine_max);
    return TF_NONE - (uint32_t)inverse;
}

/* An empty message means the end to the parent. So a batch that is empty, or has failed, waits. */
static void pass_on(struct tf_funnel *funnel)
{
    if (funnel->batch.size && !funnel->batch.failed)
        send_bytes(funnel->tree, tf_binomial_parent(funnel->tree->rank), &funnel->batch);
    funnel->batch.size = 0;
}

static void end_batches(struct tf_funnel *funnel)
{
    pass_on(funnel);
    if (funnel->tree->rank)
        send_bytes(funnel->tree, tf_binomial_parent(funnel->tree->rank), &funnel->batch);
    tf_bytes_free(&funnel->batch);
}

void tf_funnel_put(struct tf_funnel *funnel, const void *item, size_t size)
{
    if (!funnel->tree->rank) {
        funnel->consume(funnel->context, item, size);
        return;
    }
    tf_post(&funnel->batch, 0, item, size);
    if (funnel->batch.size >= PIECE_SIZE / 2)
        pass_on(funnel);
}

void tf_funnel_close(struct tf_funnel *funnel)
{
    struct tf_tree *tree = funnel->tree;
    struct tf_bytes message = {0};
    for (unsigned child = 0; child < child_count(tree); child++) {
        uint32_t from = tf_binomial_child(tree->rank, child);
        for (size_t at = 0; receive_bytes(tree, from, &message); at = message.size = 0)
            for (const struct label *item; (item = take(&message, &at));)
                tf_funnel_put(funnel, item + 1, item->size);
    }
    tf_bytes_free(&message);
    end_batches(funnel);
}

/* Notes in `indexes`, unless that is null, where each of the child's entries went. */
static void merge_child(struct tf_tree *tree, uint32_t child, struct tf_table *table,
                        tf_combine *combine, struct tf_bytes *indexes)
{
    struct tf_bytes message = {0};
    for (size_t at = 0; receive_bytes(tree, child, &message); at = message.size = 0) {
        for (const struct label *key, *value;
             (key = take(&message, &at)) && (value = take(&message, &at));) {
            uint32_t known = table->count;
            uint32_t index = tf_table_add(table, key + 1, key->size);
            if (index >= known)
                memcpy(tf_table_value(table, index), value + 1, table->value_size);
            else if (combine)
                combine(tf_table_value(table, index), value + 1);
            if (indexes)
                tf_bytes_add(indexes, &index, sizeof index);
        }
    }
    tf_bytes_free(&message);
}

static void merge(struct tf_tree *tree, struct tf_table *table, tf_combine *combine,
                  struct tf_bytes *indexes, tf_trimmer *trim)
{
    for (unsigned child = 0; child < child_count(tree); child++) {
        merge_child(tree, tf_binomial_child(tree->rank, child), table, combine,
                    indexes ? &indexes[child] : NULL);
        if (trim)
            trim(table);
    }
    tree->failed |= table->failed;
    table->total = table->count;
    /* In batches, so that no rank holds a second copy of the table. */
    struct tf_funnel funnel = {.tree = tree};
    for (uint32_t i = 0; tree->rank && i < table->count; i++) {
        tf_post(&funnel.batch, 0, tf_table_key(table, i), tf_table_key_size(table, i));
        tf_funnel_put(&funnel, tf_table_value(table, i), table->value_size);
    }
    end_batches(&funnel);
}

void tf_merge(struct tf_tree *tree, struct tf_table *table, tf_combine *combine)
{
    merge(tree, table, combine, NULL, NULL);
}

void tf_merge_trimmed(struct tf_tree *tree, struct tf_table *table, tf_combine *combine,
                      tf_trimmer *trim)
{
    merge(tree, table, combine, NULL, trim);
}

/* The way down carries the total, and then each entry's id and value. */
static void learn_ids(struct tf_tree *tree, struct tf_table *table)
{
    struct tf_bytes message = {0};
    size_t stride = sizeof(uint32_t) + table->value_size;
    receive_bytes(tree, tf_binomial_parent(tree->rank), &message);
    if (message.size == sizeof table->total + table->count * stride) {
        memcpy(&table->total, message.data, sizeof table->total);
        for (uint32_t i = 0, id; i < table->count; i++) {
            const uint8_t *entry = message.data + sizeof table->total + i * stride;
            memcpy(&id, entry, sizeof id);
            tf_table_set_id(table, i, id);
            memcpy(tf_table_value(table, i), entry + sizeof id, table->value_size);
        }
    } else {
        tree->failed = true;
    }
    tf_bytes_free(&message);
}

void tf_unify(struct tf_tree *tree, struct tf_table *table, tf_combine *combine)
{
    struct tf_bytes indexes[TF_MAX_CHILDREN] = {0};
    merge(tree, table, combine, indexes, NULL);
    if (tree->rank)
        learn_ids(tree, table);
    for (unsigned child = child_count(tree); child--;) {
        struct tf_bytes message = {0};
        const uint32_t *index = (const uint32_t *)indexes[child].data;
        tf_bytes_add(&message, &table->total, sizeof table->total);
        for (size_t i = 0; i < indexes[child].size / sizeof *index; i++) {
            uint32_t id = tf_table_id(table, index[i]);
            tf_bytes_add(&message, &id, sizeof id);
            tf_bytes_add(&message, tf_table_value(table, index[i]), table->value_size);
        }
        send_bytes(tree, tf_binomial_child(tree->rank, child), &message);
        tf_bytes_free(&message);
        tf_bytes_free(&indexes[child]);
    }
}

/* Bruck's algorithm: in the round of each bit, a packet that has that bit set in its remaining
 * distance moves that many ranks up. */
void tf_deliver(struct tf_tree *tree, struct tf_bytes *outbox, tf_consume *consume, void *context)
{
    uint64_t rank = tree->rank, ranks = tree->ranks;
    for (uint64_t step = 1; step < ranks; step *= 2) {
        struct tf_bytes staying = {0}, leaving = {0};
        size_t at = 0;
        for (const struct label *packet; (packet = take(outbox, &at));)
            tf_post((packet->to + ranks - rank) % ranks & step ? &leaving : &staying, packet->to,
                    packet + 1, packet->size);
        tree->failed |= outbox->failed;
        tf_bytes_free(outbox);
        /* Every ring of ranks has some that send first and some that receive first, so blocking
         * sends cannot deadlock. */
        bool receive_first = rank & step;
        uint32_t from = (uint32_t)((rank + ranks - step) % ranks);
        if (receive_first)
            receive_bytes(tree, from, &staying);
        send_bytes(tree, (uint32_t)((rank + step) % ranks), &leaving);
        tf_bytes_free(&leaving);
        if (!receive_first)
            receive_bytes(tree, from, &staying);
        *outbox = staying;
    }
    size_t at = 0;
    for (const struct label *packet; (packet = take(outbox, &at));)
        if (packet->to == rank)
            consume(context, packet + 1, packet->size);
    tree->failed |= outbox->failed;
    tf_bytes_free(outbox);
}
