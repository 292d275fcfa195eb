/* One thread's open bins, and the encoding of records into them (see image/records.h). Appending
 * takes no lock. Opening and closing bins needs the buffer's. */
#ifndef TF_BUFFER_WRITER_H
#define TF_BUFFER_WRITER_H

#include "buffer/buffer.h"

/* A bin is cold, and a store that misses the cache holds up the later ones. So each record
 * prefetches the line that lies this far after it. */
#define TF_WRITE_AHEAD 128

struct tf_slot {
    uint8_t *cursor; /* at the zero that ends the bin */
    uint8_t *limit;  /* an 8-byte store fits while the cursor is below this */
    uint64_t end;    /* of the bin's latest record */
    uint32_t bin;
    uint8_t span_bits; /* in a short record */
    uint8_t lowest;    /* of the bands whose records it takes */
};

struct tf_writer {
    uint8_t *slot_of; /* by partition. Slot 0 never has a bin, and so is always full. */
    uint32_t generation;
    uint32_t serial;
    uint16_t thread;
    uint16_t slot_count;
    uint16_t open_count;
    _Alignas(32) struct tf_slot slots[];
};

/* The bytes that a writer takes with its slots; a multiple of 64. */
size_t tf_writer_size(void);

void tf_writer_init(struct tf_writer *writer, uint16_t thread);

/* The bits that name a region in a short record, above three that are left free. */
void tf_short_code(uint32_t region_id, uint32_t *code, uint8_t *code_bits);

/* False if the bin is full or the call does not fit the short form. */
TF_INLINE bool tf_append_short(struct tf_slot *slot, uint32_t code, unsigned code_bits,
                               uint64_t end, uint64_t span)
{
    uint8_t *cursor = slot->cursor;
    uint64_t distance = end - slot->end;
    unsigned low_bits = slot->span_bits + code_bits;
    uint64_t size = (tf_log2(distance | 1) + low_bits + 8) / 8;
    if (TF_UNLIKELY(cursor >= slot->limit || size > 7))
        return false;
    uint64_t word = distance << low_bits | span << code_bits | code | size;
    __builtin_prefetch(cursor + TF_WRITE_AHEAD, 1);
    __builtin_memcpy(cursor, &word, sizeof word);
    slot->cursor = cursor + size;
    slot->end = end;
    return true;
}

TF_INLINE uint8_t *tf_put_number(uint8_t *to, uint64_t value)
{
    for (; TF_UNLIKELY(value >= 0x80); value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

/* For a time, whose length cannot be predicted. It may write two bytes. One that needs more is over
 * 50 us, and so can afford a branch. */
TF_INLINE uint8_t *tf_put_time(uint8_t *to, uint64_t value)
{
    if (TF_UNLIKELY(value >> 14))
        return tf_put_number(to, value);
    uint64_t high = value >> 7, more = (high + 0x7f) >> 7;
    uint16_t word = (uint16_t)(value + ((high + more) << 7));
    __builtin_memcpy(to, &word, sizeof word);
    return to + more + 1;
}

/* The long form in pieces, for those in a hurry: tf_begin_long, then tf_put_number for each of the
 * `count` fields, then tf_end_long. Null unless the bin has room for fields of `most` bytes. */
TF_INLINE uint8_t *tf_begin_long(const struct tf_slot *slot, uint64_t end, uint64_t span,
                                 unsigned count, size_t most)
{
    uint8_t *to = slot->cursor;
    if (TF_UNLIKELY((uintptr_t)to + 16 + most > (uintptr_t)slot->limit))
        return 0;
    __builtin_prefetch(to + TF_WRITE_AHEAD, 1);
    to = tf_put_time(tf_put_time(to + 1, tf_zigzag((int64_t)(end - slot->end))), span);
    *to = (uint8_t)count;
    return to + 1;
}

TF_INLINE void tf_end_long(struct tf_slot *slot, uint8_t *to, unsigned kind, uint64_t end)
{
    *to = 0;
    /* The first byte replaces the old end of the bin, so it comes last. */
    TF_IN_ORDER();
    *slot->cursor = (uint8_t)(kind << 3);
    slot->cursor = to;
    slot->end = end;
}

/* False if the bin is full. */
bool tf_append_long(struct tf_slot *slot, const struct tf_record *record);

/* The rest needs the lock, and that the writer's thread is the caller or is held. */

/* Seals the bin of `partition` if one is open, and others while the writer has too many. */
void tf_writer_make_way(struct tf_writer *writer, unsigned partition);

/* Opens `bin` for `partition`, after tf_writer_make_way. It also takes the records of those lower
 * `bands` of the row that have no bin of their own. */
struct tf_slot *tf_writer_open(struct tf_writer *writer, unsigned partition, uint64_t bands,
                               uint32_t bin, uint64_t base);

/* Hands back the bins of partitions that were closed since the last sweep. */
void tf_writer_sweep(struct tf_writer *writer);

void tf_writer_seal_all(struct tf_writer *writer);

#endif
