#include "flush/collective/tree.h"

#include <string.h>

#include "base/assert.h"
#include "base/binomial.h"

#define PIECE_SIZE 65536U

/* What precedes each item in a message. */
struct label {
    uint32_t size;
    uint32_t to;
};

static size_t piece_at(size_t at, size_t size)
{
    return size - at < PIECE_SIZE ? size - at : PIECE_SIZE;
}

static void send_bytes(struct tf_tree *tree, uint32_t to, const struct tf_bytes *bytes)
{
    tree->failed |= bytes->failed;
    const uint8_t *data = bytes->failed ? NULL : bytes->data;
    uint64_t size = data ? bytes->size : 0;
    tree->transport->send(tree->transport, to, &size, sizeof size);
    for (size_t at = 0; data && at < size; at += PIECE_SIZE)
        tree->transport->send(tree->transport, to, data + at, piece_at(at, size));
}

/* Appends to `bytes`. Without room, it still takes the message off the sender and returns its size.
 */
static size_t receive_bytes(struct tf_tree *tree, uint32_t from, struct tf_bytes *bytes)
{
    static uint8_t drain[PIECE_SIZE];
    uint64_t size;
    tree->transport->receive(tree->transport, from, &size, sizeof size);
    bool room = tf_bytes_reserve(bytes, size);
    for (size_t at = 0; at < size; at += PIECE_SIZE)
        tree->transport->receive(tree->transport, from,
                                 room ? bytes->data + bytes->size + at : drain, piece_at(at, size));
    if (tree->transport->broken)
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
    struct label label = {(uint32_t)size, to};
    if (!tf_bytes_reserve(outbox, sizeof label + padded(size)))
        return;
    tf_bytes_add(outbox, &label, sizeof label);
    tf_bytes_add(outbox, packet, size);
    tf_bytes_add(outbox, NULL, padded(size) - size);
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
    TF_ASSERT(size <= sizeof other);
    for (unsigned child = 0, count = tf_binomial_children(tree->rank, tree->ranks); child < count;
         child++) {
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
    for (unsigned child = tf_binomial_children(tree->rank, tree->ranks); child--;)
        tree->transport->send(tree->transport, tf_binomial_child(tree->rank, child), data, size);
}

void tf_allreduce(struct tf_tree *tree, void *value, size_t size, tf_combine *combine)
{
    tf_tree_reduce(tree, value, size, combine);
    tf_broadcast(tree, value, size);
}

/* Notes in `indexes`, unless that is null, where each of the child's entries went. */
static void merge_child(struct tf_tree *tree, uint32_t child, struct tf_table *table,
                        tf_combine *combine, struct tf_bytes *indexes)
{
    struct tf_bytes message = {0};
    for (; receive_bytes(tree, child, &message); message.size = 0) {
        size_t at = 0;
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

/* In pieces, so that no rank holds a second copy of the table. An empty message ends them. */
static void send_table(struct tf_tree *tree, const struct tf_table *table)
{
    struct tf_bytes message = {0};
    for (uint32_t i = 0; i < table->count && !message.failed; i++) {
        tf_post(&message, 0, tf_table_key(table, i), tf_table_key_size(table, i));
        tf_post(&message, 0, tf_table_value(table, i), table->value_size);
        if (!message.failed && (message.size >= PIECE_SIZE / 2 || i == table->count - 1)) {
            send_bytes(tree, tf_binomial_parent(tree->rank), &message);
            message.size = 0;
        }
    }
    send_bytes(tree, tf_binomial_parent(tree->rank), &message);
    tf_bytes_free(&message);
}

static void merge(struct tf_tree *tree, struct tf_table *table, tf_combine *combine,
                  struct tf_bytes *indexes)
{
    for (unsigned child = 0, count = tf_binomial_children(tree->rank, tree->ranks); child < count;
         child++)
        merge_child(tree, tf_binomial_child(tree->rank, child), table, combine,
                    indexes ? &indexes[child] : NULL);
    tree->failed |= table->failed;
    table->total = table->count;
    if (tree->rank)
        send_table(tree, table);
}

void tf_merge(struct tf_tree *tree, struct tf_table *table, tf_combine *combine)
{
    merge(tree, table, combine, NULL);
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
    merge(tree, table, combine, indexes);
    if (tree->rank)
        learn_ids(tree, table);
    for (unsigned child = tf_binomial_children(tree->rank, tree->ranks); child--;) {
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

/* Sends nothing for an empty batch, which to the parent would mean the end. */
static void pass_on(struct tf_funnel *funnel)
{
    funnel->tree->failed |= funnel->batch.failed;
    funnel->batch.failed = false;
    if (funnel->batch.size)
        send_bytes(funnel->tree, tf_binomial_parent(funnel->tree->rank), &funnel->batch);
    funnel->batch.size = 0;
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
    for (unsigned child = 0, count = tf_binomial_children(tree->rank, tree->ranks); child < count;
         child++) {
        for (; receive_bytes(tree, tf_binomial_child(tree->rank, child), &message);
             message.size = 0) {
            size_t at = 0;
            for (const struct label *item; (item = take(&message, &at));)
                tf_funnel_put(funnel, item + 1, item->size);
        }
    }
    tf_bytes_free(&message);
    if (tree->rank) {
        pass_on(funnel);
        send_bytes(tree, tf_binomial_parent(tree->rank), &funnel->batch);
    }
    tf_bytes_free(&funnel->batch);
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
