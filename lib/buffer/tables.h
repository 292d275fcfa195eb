/* Memory for tables, from the front of the buffer. Nothing here takes a lock, so it is safe in a
 * signal handler. Entries are never freed. */
#ifndef TF_BUFFER_TABLES_H
#define TF_BUFFER_TABLES_H

#include <stddef.h>

#include "buffer/buffer.h"

/* The bytes of the table area that the strategies leave to the rest. */
static inline uint32_t tf_table_room(const struct tf_header *header)
{
    return header->tables_size - tf_axes_size(header->axes);
}

/* How much a request matters: the percentage of that room beyond which it is refused. What
 * has the better fallback gives way first. */
enum tf_need {
    TF_NEED_SPEED = 25,
    TF_NEED_SAMPLED_PATH = 50,
    TF_NEED_SAMPLED_FUNCTION = 57,
    TF_NEED_PATH = 65,
    TF_NEED_HOOK = 80,
    TF_NEED_FRAME = 85,
    TF_NEED_REGION = 97,
    TF_NEED_VITAL = 100,
};

/* Zeros, aligned to a cache line if `size` is a multiple of one and else to 8; or null. */
TF_EXPORT void *tf_table_alloc(size_t size, enum tf_need need);

/* A copy of `text`, or 0 if there is no room or `text` is null. */
TF_EXPORT tf_ref tf_table_text(const char *text, enum tf_need need);

/* Puts `entry` at the head of a list. `link` is the entry's field that continues the list. */
TF_EXPORT void tf_table_publish(tf_ref *head, void *entry, tf_ref *link);

/* The image, or null if this process does not record. The header is at its start. */
TF_EXPORT struct tf_header *tf_image(void);

/* Notes that recording degraded `count` more times. */
TF_EXPORT void tf_count_limit(enum tf_limit limit, uint64_t count);

static inline void *tf_at(tf_ref ref)
{
    return ref ? (char *)tf_buffer.header + ref : NULL;
}

static inline tf_ref tf_ref_of(const void *entry)
{
    return entry ? (tf_ref)((const char *)entry - (const char *)tf_buffer.header) : 0;
}

/* Walks a list whose entries have a `next`, while others may add to it. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` and `entry` make a declaration
#define TF_FOR_EACH(type, entry, head)                                                             \
    for (type *entry = tf_at(TF_ACQUIRE(head)); entry; entry = tf_at(entry->next))
// NOLINTEND(bugprone-macro-parentheses)

#endif
