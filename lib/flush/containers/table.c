#include "flush/containers/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/assert.h"

struct table_entry {
    uint32_t offset; /* of its key, in units of 8 bytes */
    uint32_t size;
    uint32_t hash;
    uint32_t id;
};

static struct table_entry *entry_of(const struct tf_table *table, uint32_t index)
{
    return (struct table_entry *)table->entries.data + index;
}

static const uint8_t *key_of(const struct tf_table *table, const struct table_entry *entry)
{
    return table->keys.data + 8 * (size_t)entry->offset;
}

/* The key and the value of TF_NONE. A caller may have written to it. */
static void *nothing(void)
{
    static uint64_t zeros[TF_MAX_VALUE_SIZE / sizeof(uint64_t)];
    return memset(zeros, 0, sizeof zeros);
}

uint64_t tf_table_hash(const void *bytes, size_t size)
{
    const uint8_t *key = bytes;
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8)
            memcpy(&word, key + at, 8);
        else
            memcpy(&word, key + at, size - at);
        hash = (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash;
}

static uint32_t hash_of(const void *key, size_t size)
{
    return (uint32_t)(tf_table_hash(key, size) >> 32);
}

/* The slot that holds `key`, or the free one where it belongs. A slot holds an index + 1. */
static uint32_t *slot_of(const struct tf_table *table, const void *key, size_t size, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct table_entry *entry = entry_of(table, *slot - 1);
        if (entry->hash == hash && entry->size == size &&
            memcmp(key_of(table, entry), key, size) == 0)
            return slot;
    }
}

static bool grow(struct tf_table *table)
{
    uint32_t slot_count = table->slot_count ? 2 * table->slot_count : 8;
    uint32_t *slots = slot_count ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    for (uint32_t i = 0; i < table->count; i++) {
        const struct table_entry *entry = entry_of(table, i);
        *slot_of(table, key_of(table, entry), entry->size, entry->hash) = i + 1;
    }
    return true;
}

uint32_t tf_table_find(const struct tf_table *table, const void *key, size_t size)
{
    return table->slots ? *slot_of(table, key, size, hash_of(key, size)) - 1 : TF_NONE;
}

uint32_t tf_table_add(struct tf_table *table, const void *key, size_t size)
{
    TF_ASSERT(table->value_size <= TF_MAX_VALUE_SIZE);
    uint32_t hash = hash_of(key, size);
    uint32_t index = table->slots ? *slot_of(table, key, size, hash) - 1 : TF_NONE;
    if (index != TF_NONE)
        return index;
    size_t padding = 8 - size % 8;
    struct table_entry entry = {(uint32_t)(table->keys.size / 8), (uint32_t)size, hash,
                                table->count};
    if (table->keys.size / 8 > UINT32_MAX ||
        (table->count >= table->slot_count / 2 && !grow(table)) ||
        !tf_bytes_reserve(&table->entries, sizeof entry) ||
        !tf_bytes_reserve(&table->keys, size + padding) ||
        !tf_bytes_add(&table->values, NULL, table->value_size)) {
        table->failed = true;
        return TF_NONE;
    }
    *slot_of(table, key, size, hash) = table->count + 1;
    tf_bytes_add(&table->entries, &entry, sizeof entry);
    tf_bytes_add(&table->keys, key, size);
    tf_bytes_add(&table->keys, NULL, padding);
    return table->count++;
}

const void *tf_table_key(const struct tf_table *table, uint32_t index)
{
    return index < table->count ? key_of(table, entry_of(table, index)) : nothing();
}

size_t tf_table_key_size(const struct tf_table *table, uint32_t index)
{
    return index < table->count ? entry_of(table, index)->size : 0;
}

void *tf_table_value(const struct tf_table *table, uint32_t index)
{
    return index < table->count ? table->values.data + (size_t)index * table->value_size
                                : nothing();
}

uint32_t tf_table_id(const struct tf_table *table, uint32_t index)
{
    return index < table->count ? entry_of(table, index)->id : 0;
}

void tf_table_set_id(struct tf_table *table, uint32_t index, uint32_t id)
{
    TF_ASSERT(index < table->count);
    entry_of(table, index)->id = id;
}

void tf_table_free(struct tf_table *table)
{
    free(table->slots);
    tf_bytes_free(&table->entries);
    tf_bytes_free(&table->keys);
    tf_bytes_free(&table->values);
    *table = (struct tf_table){.value_size = table->value_size};
}
