#include "hooks/sample/addresses.h"

#include <sys/param.h>

#include "base/hash.h"
#include "buffer/tables.h"
#include "image/addresses.h"

#define SHARE_OF_TABLES 16U
#define MAX_ENTRIES 16384U
#define PROBES 8U

void tf_addresses_start(void)
{
    struct tf_header *header = tf_buffer.header;
    size_t count =
        MIN(tf_table_room(header) / SHARE_OF_TABLES / sizeof(struct tf_address), MAX_ENTRIES);
    struct tf_addresses *table =
        tf_table_alloc(sizeof *table + count * sizeof *table->at, TF_NEED_HOOK);
    if (!table) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return;
    }
    table->count = count;
    TF_RELEASE(header->sections[TF_SECTION_ADDRESSES], tf_ref_of(table));
}

/* The entry of `key`, which may have been free; or else the lightest of those that it may take. */
static struct tf_address *find_entry(struct tf_addresses *table, uint64_t key)
{
    struct tf_address *first = &table->at[tf_scramble(key) % (table->count - PROBES + 1)];
    struct tf_address *lightest = first;
    for (struct tf_address *entry = first; entry < first + PROBES; entry++) {
        uint64_t held = TF_LOAD(entry->key);
        if ((!held && TF_SWAP_IF(entry->key, held, key)) || held == key)
            return entry;
        if (TF_LOAD(entry->ticks) < TF_LOAD(lightest->ticks))
            lightest = entry;
    }
    return lightest;
}

void tf_addresses_count(tf_ref owner, tf_ref function, uintptr_t address, uint64_t ticks)
{
    struct tf_addresses *table =
        tf_at(TF_ACQUIRE(tf_buffer.header->sections[TF_SECTION_ADDRESSES]));
    const struct tf_region *code = tf_at(function), *region = tf_at(owner);
    uint64_t start = code ? TF_LOAD(code->address) : 0;
    int64_t offset = (int64_t)(address - start);
    if (!table || !region || !start || !ticks || (region->id | code->id) >= TF_ADDRESS_IDS ||
        offset <= -TF_ADDRESS_REACH || offset >= TF_ADDRESS_REACH)
        return;
    uint64_t key = tf_address_key((struct tf_address_place){region->id, code->id, (int32_t)offset});
    struct tf_address *entry = find_entry(table, key);
    TF_FETCH_ADD(entry->samples, 1);
    uint64_t total = TF_FETCH_ADD(entry->ticks, ticks) + ticks;
    /* Neighbours pass through the same totals, and must not all draw the same. */
    uint64_t draw = tf_scramble(tf_scramble(total) + tf_scramble(key) + tf_ref_of(entry));
    if (TF_LOAD(entry->key) != key && draw % total < ticks)
        TF_STORE(entry->key, key);
}
