#include "hooks/lock/table.h"

#include <string.h>

#include "base/clock.h"
#include "buffer/tables.h"

#define FIRST_SLICE_NS 10000000U
/* So many entries get room even in tables that many threads have nearly filled. */
#define FAVOURED_ENTRIES 8U

static struct tf_locks *table(void)
{
    tf_ref *section = &tf_buffer.header->sections[TF_SECTION_LOCKS];
    struct tf_locks *locks = tf_at(*section);
    if (!locks && (locks = tf_table_alloc(sizeof *locks, TF_NEED_REGION))) {
        locks->slice = tf_ns_to_ticks(FIRST_SLICE_NS);
        TF_RELEASE(*section, tf_ref_of(locks));
    }
    return locks;
}

static uint64_t join_pairs(uint64_t slices)
{
    uint64_t joined = 0;
    for (unsigned i = 0; i < TF_LOCK_SLICES; i++)
        joined |= (slices >> i & 1) << i / 2;
    return joined;
}

static unsigned current_slice(struct tf_locks *locks)
{
    uint64_t ticks = tf_ticks() - tf_buffer.header->clock.start.ticks;
    for (; ticks / locks->slice >= TF_LOCK_SLICES; locks->slice *= 2)
        TF_FOR_EACH (struct tf_contention, entry, locks->contentions)
            entry->slices = join_pairs(entry->slices);
    return (unsigned)(ticks / locks->slice);
}

static unsigned in_common(const struct tf_lock_place *a, const struct tf_lock_place *b)
{
    unsigned count = 0;
    for (unsigned i = 0; i < TF_LOCK_DEPTH; i++)
        for (unsigned j = 0; j < TF_LOCK_DEPTH; j++)
            count += a->functions[i] && a->functions[i] == b->functions[j];
    return count;
}

static struct tf_contention *entry_like(struct tf_locks *locks, const struct tf_contention *like)
{
    struct tf_contention *nearest = NULL;
    unsigned count = 0, most = 0;
    TF_FOR_EACH (struct tf_contention, entry, locks->contentions) {
        count++;
        if (entry->kind != like->kind || entry->is_brief != like->is_brief)
            continue;
        if (memcmp(&entry->waiter, &like->waiter, sizeof like->waiter) == 0 &&
            memcmp(&entry->holder, &like->holder, sizeof like->holder) == 0)
            return entry;
        unsigned common = TF_LOCK_DEPTH * in_common(&entry->holder, &like->holder) +
                          in_common(&entry->waiter, &like->waiter);
        if (common > most)
            most = common, nearest = entry;
    }
    enum tf_need need = count < FAVOURED_ENTRIES ? TF_NEED_REGION : TF_NEED_HOOK;
    struct tf_contention *entry =
        count < TF_MAX_CONTENTIONS ? tf_table_alloc(sizeof *entry, need) : NULL;
    if (!entry) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return nearest;
    }
    *entry = *like;
    tf_table_publish(&locks->contentions, entry, &entry->next);
    return entry;
}

struct tf_contention *tf_contention_seen(const struct tf_contention *like)
{
    struct tf_locks *locks = table();
    struct tf_contention *entry = locks ? entry_like(locks, like) : NULL;
    if (entry) {
        unsigned slice = current_slice(locks);
        entry->slices |= UINT64_C(1) << slice;
    }
    return entry;
}

struct tf_lock_waiter *tf_lock_waiter_new(uint32_t thread)
{
    struct tf_locks *locks = table();
    struct tf_lock_waiter *waiter = locks ? tf_table_alloc(sizeof *waiter, TF_NEED_REGION) : NULL;
    if (!waiter) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return NULL;
    }
    waiter->thread = thread;
    tf_table_publish(&locks->waiters, waiter, &waiter->next);
    return waiter;
}
