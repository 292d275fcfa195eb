/* A hash table of keys of any length, numbered in the order of their arrival, each with a value of
 * a fixed size. It is what ranks unify: see collective/tree.h. Start with `{.value_size = ...}`.
 *
 * When memory runs out, tf_table_add returns TF_NONE, which reads as an entry of zeros. Unifying
 * the table then fails the flush, so callers need not check. That is why it is not a library's:
 * those end the process then, which here is the traced program. */
#ifndef TF_FLUSH_CONTAINERS_TABLE_H
#define TF_FLUSH_CONTAINERS_TABLE_H

#include "flush/containers/bytes.h"

#define TF_NONE UINT32_MAX
#define TF_MAX_VALUE_SIZE 1024U

struct tf_table {
    uint32_t value_size;
    uint32_t count;
    uint32_t total; /* after tf_unify: the entries of all ranks */
    uint32_t slot_count;
    uint32_t *slots;
    struct tf_bytes entries, keys, values;
    bool failed;
};

uint64_t tf_table_hash(const void *key, size_t size);

/* The index of `key`. The value of a new one is zeros. Pointers into the table go stale. */
uint32_t tf_table_add(struct tf_table *table, const void *key, size_t size);

/* The index of `key`, or TF_NONE. */
uint32_t tf_table_find(const struct tf_table *table, const void *key, size_t size);

/* Aligned to 8 and followed by a zero byte, so a text key is a string. */
const void *tf_table_key(const struct tf_table *table, uint32_t index);
size_t tf_table_key_size(const struct tf_table *table, uint32_t index);
void *tf_table_value(const struct tf_table *table, uint32_t index);

/* After tf_unify: the entry's index on rank 0. Before, and on rank 0: `index`. */
uint32_t tf_table_id(const struct tf_table *table, uint32_t index);
void tf_table_set_id(struct tf_table *table, uint32_t index, uint32_t id);

void tf_table_free(struct tf_table *table);

#endif
