#include "flush/otf2/order.h"

#include <stdlib.h>

#include "arch/compiler.h"
#include "base/sorted.h"
#include "flush/containers/heap.h"
#include "image/decode.h"

#define BATCH_ITEMS 2048U    /* so that a batch is sorted within the second-level cache */
#define CROWDED_ITEMS 32768U /* from here on, a bin's later records wait outside the pool */
#define MAX_DIGIT_BITS 11U
#define LANES 4U /* bins that are looked through at once */

/* A sorted run of `left` bins, or with `left` at 0 the records of one bin that start at or after
 * its base. Nothing in it starts before `priority.time`. */
struct source {
    struct tf_priority priority;
    uint32_t bin;
    uint32_t left;
};

struct bin_key {
    uint64_t start;
    uint32_t serial;
    uint32_t bin;
};

static void prefetch_bin(const struct tf_image *image, uint32_t index)
{
    const char *bin = (const char *)tf_image_bin(image, index);
    for (size_t at = 0; at < MIN(image->header.bin_size, 1024); at += 64)
        __builtin_prefetch(bin + at);
}

/* The copy lets the cursor of the caller's loop stay in registers. */
static inline bool decode_any(struct tf_image *image, struct tf_cursor *cursor,
                              struct tf_record *record)
{
    struct tf_cursor copy = *cursor;
    bool found = tf_decode(image, &copy, record);
    *cursor = copy;
    return found;
}

/* Takes records up to the first that ends after `until`, and returns their earliest start. */
static uint64_t earliest_start(struct tf_image *image, struct tf_cursor *place, uint64_t until)
{
    struct tf_cursor cursor = *place;
    struct tf_record record;
    uint64_t earliest = UINT64_MAX, span;
    for (uint32_t region;;) {
        while (cursor.end <= until && tf_decode_short(&cursor, &region, &span))
            earliest = MIN(earliest, cursor.end - span);
        if (cursor.end > until || !decode_any(image, &cursor, &record))
            break;
        earliest = MIN(earliest, record.end - record.span);
    }
    *place = cursor;
    return earliest;
}

/* Whether no short record from here to the next long one can start before `time`. Their ends rise,
 * by less than 2^62 in all, and their spans are bounded. */
static bool is_past(const struct tf_cursor *cursor, uint64_t time)
{
    return cursor->end >= time && cursor->end - time >= cursor->span_mask && !(cursor->end >> 62);
}

static inline size_t skip_short(const uint8_t **at)
{
    size_t length = **at & 7U;
    *at += length;
    return length;
}

/* Moves each `at` past its short records, or at least until one has left its bin. Each step waits
 * for the load of the one before, so four bins take little longer than one. */
static void skip_short_records(struct tf_cursor lanes[LANES])
{
    const uint8_t *a = lanes[0].at, *b = lanes[1].at, *c = lanes[2].at, *d = lanes[3].at;
    size_t moved = 1;
    while (moved && a < lanes[0].limit && b < lanes[1].limit && c < lanes[2].limit &&
           d < lanes[3].limit)
        moved = skip_short(&a) | skip_short(&b) | skip_short(&c) | skip_short(&d);
    lanes[0].at = a;
    lanes[1].at = b;
    lanes[2].at = c;
    lanes[3].at = d;
}

/* Finds the earliest start for each of `count` keys, LANES at most. In a bin of short records the
 * first few mostly settle it, and of the others it is enough to know that they are short. */
static void find_starts(struct tf_image *image, struct bin_key *keys, unsigned count)
{
    struct tf_cursor lanes[LANES];
    for (unsigned i = 0; i < count; i++) {
        struct tf_cursor *cursor = &lanes[i];
        *cursor = tf_cursor_of(image, tf_image_bin(image, keys[i].bin));
        uint64_t first = earliest_start(image, cursor, cursor->end + cursor->span_mask);
        uint64_t rest =
            is_past(cursor, first) ? UINT64_MAX : earliest_start(image, cursor, UINT64_MAX);
        keys[i].start = MIN(first, rest);
    }
    for (unsigned i = count; i < LANES; i++)
        lanes[i] = lanes[0];
    skip_short_records(lanes);
    for (unsigned i = 0; i < count; i++) {
        if (lanes[i].at < lanes[i].limit && *lanes[i].at) {
            lanes[i] = tf_cursor_of(image, tf_image_bin(image, keys[i].bin));
            keys[i].start = earliest_start(image, &lanes[i], UINT64_MAX);
        }
    }
}

static int by_start_and_serial(const void *a, const void *b)
{
    const struct bin_key *x = a, *y = b;
    return tf_compare(x->start, y->start) ?: tf_compare(x->serial, y->serial);
}

void tf_order_start(struct tf_order *order, struct tf_image *image, struct tf_bin_list bins,
                    uint32_t run_length)
{
    *order = (struct tf_order){.image = image, .earliest = UINT64_MAX};
    struct bin_key *keys = calloc(MIN(bins.count, run_length) + 1, sizeof *keys);
    order->failed = !keys;
    while (keys && bins.count) {
        uint32_t count = MIN(bins.count, run_length);
        for (uint32_t i = 0; i < count; i++) {
            const struct tf_bin *bin = tf_image_bin(image, bins.first);
            keys[i] = (struct bin_key){0, bin->serial, bins.first};
            bins.first = bin->next;
        }
        for (uint32_t i = 0; i < count; i += LANES) {
            for (uint32_t next = i + LANES; next < MIN(i + 2 * LANES, count); next++)
                prefetch_bin(image, keys[next].bin);
            find_starts(image, keys + i, MIN(count - i, LANES));
        }
        bins.count -= count;
        qsort(keys, count, sizeof *keys, by_start_and_serial);
        for (uint32_t i = 0; i + 1 < count; i++)
            tf_image_bin(image, keys[i].bin)->next = keys[i + 1].bin;
        struct source run = {{.time = keys[0].start}, keys[0].bin, count};
        tf_heap_push(&order->sources, &run, sizeof run);
    }
    free(keys);
}

void tf_order_add(struct tf_order *order, struct tf_item item)
{
    tf_bytes_add(&order->pool, &item, sizeof item);
    order->earliest = MIN(order->earliest, item.start);
}

/* `items` has room for one item a byte. Returns their end. */
static struct tf_item *decode_bin(struct tf_image *image, uint32_t index, struct tf_item *items,
                                  uint64_t *earliest_out)
{
    const struct tf_bin *bin = tf_image_bin(image, index);
    struct tf_cursor cursor = tf_cursor_of(image, bin);
    struct tf_record record;
    uint64_t earliest = UINT64_MAX, span;
    for (uint32_t region, nth = 0;;) {
        while (tf_decode_short(&cursor, &region, &span)) {
            earliest = MIN(earliest, cursor.end - span);
            *items++ = (struct tf_item){cursor.end - span, cursor.end, index, region};
        }
        uint32_t what = TF_ITEM_LONG | (uint32_t)(cursor.at - (const uint8_t *)bin);
        if (!decode_any(image, &cursor, &record))
            break;
        if (record.kind != TF_KIND_CALL)
            what |= nth++ << TF_ITEM_NTH_SHIFT;
        else if (record.count == 1 && record.fields[0] < TF_MAX_REGIONS)
            what = (uint32_t)record.fields[0];
        earliest = MIN(earliest, record.end - record.span);
        *items++ = (struct tf_item){record.end - record.span, record.end, index, what};
    }
    *earliest_out = earliest;
    return items;
}

/* Keeps the items on one side of `time`, and finds the earliest start on the other. */
static struct tf_item *keep_side(struct tf_item *items, const struct tf_item *end, uint64_t time,
                                 bool early, uint64_t *earliest_other)
{
    struct tf_item *kept = items;
    for (*earliest_other = UINT64_MAX; items < end; items++) {
        if ((items->start < time) == early)
            *kept++ = *items;
        else
            *earliest_other = MIN(*earliest_other, items->start);
    }
    return kept;
}

static bool is_call(const struct tf_bin *bin, const struct tf_item *item)
{
    return !(item->what & TF_ITEM_LONG) ||
           ((const uint8_t *)bin)[item->what & ((1U << TF_ITEM_NTH_SHIFT) - 1)] >> 3 ==
               TF_KIND_CALL;
}

static struct tf_item *keep_selected(const struct tf_order *order, const struct tf_bin *bin,
                                     struct tf_item *items, const struct tf_item *end)
{
    struct tf_sieve sieve = tf_sieve_for(order->selection, order->image, bin, end[-1].end);
    struct tf_item *kept = items;
    for (; items < end; items++)
        if (tf_sieve_passes(&sieve, items->start, items->end, is_call(bin, items)))
            *kept++ = *items;
    return kept;
}

static void load_next_bin(struct tf_order *order)
{
    struct source source;
    tf_heap_pop(&order->sources, &source, sizeof source);
    if (!tf_bytes_reserve(&order->pool, order->image->header.bin_size * sizeof(struct tf_item)))
        return;
    const struct tf_bin *bin = tf_image_bin(order->image, source.bin);
    if (source.left > 1)
        prefetch_bin(order->image, bin->next);
    uint64_t earliest, other;
    struct tf_item *first = (struct tf_item *)(order->pool.data + order->pool.size);
    struct tf_item *end = decode_bin(order->image, source.bin, first, &earliest);
    if (order->selection && end > first &&
        tf_selected_part(order->selection, order->image, bin) == TF_BIN_SOME) {
        size_t count = (size_t)(end - first);
        end = keep_selected(order, bin, first, end);
        if (source.left)
            order->selection->used_bytes +=
                order->image->header.bin_size * (size_t)(end - first) / count;
    }

    if (!source.left) {
        end = keep_side(first, end, bin->base, false, &other);
        earliest = source.priority.time;
    } else if (order->pool.size > CROWDED_ITEMS * sizeof *first) {
        /* In deep recursion, each open call can bring a bin of far later records with it. */
        end = keep_side(first, end, bin->base, true, &other);
        struct source rest = {{.time = other}, source.bin, 0};
        if (other != UINT64_MAX)
            tf_heap_push(&order->sources, &rest, sizeof rest);
    }
    order->pool.size += (size_t)(end - first) * sizeof *first;
    if (end > first)
        order->earliest = MIN(order->earliest, earliest);
    if (source.left > 1) {
        source = (struct source){{.time = earliest}, bin->next, source.left - 1};
        tf_heap_push(&order->sources, &source, sizeof source);
    }
}

/* Sorts by the `bits` bits above the index. Returns whichever of the two arrays has the result. */
static const uint64_t *radix_sort(uint64_t *keys, uint64_t *spare, size_t count, unsigned bits)
{
    unsigned passes = (bits + MAX_DIGIT_BITS - 1) / MAX_DIGIT_BITS;
    unsigned digit_bits = (bits + passes - 1) / passes;
    size_t mask = ((size_t)1 << digit_bits) - 1;
    uint32_t counts[1U << MAX_DIGIT_BITS], places[1U << MAX_DIGIT_BITS];
    memset(counts, 0, (mask + 1) * sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[keys[i] >> TF_KEY_INDEX_BITS & mask]++;
    for (unsigned pass = 0; pass < passes; pass++) {
        for (uint32_t digit = 0, sum = 0; digit <= mask; digit++) {
            places[digit] = sum;
            sum += counts[digit];
            counts[digit] = 0;
        }
        /* Each pass shifts its digit out, and counts the next. */
        for (size_t i = 0; i < count; i++) {
            uint64_t rest = keys[i] >> TF_KEY_INDEX_BITS, higher = rest >> digit_bits;
            spare[places[rest & mask]++] =
                higher << TF_KEY_INDEX_BITS | (keys[i] & TF_KEY_INDEX_MASK);
            if (pass + 1 < passes)
                counts[higher & mask]++;
        }
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

/* Moves what starts before `horizon` from the pool to a batch. If a key has too few bits for that
 * stretch of time, it moves the earlier part. */
static bool take_batch(struct tf_order *order, uint64_t horizon, struct tf_batch *batch)
{
    struct tf_bytes taken = order->pool;
    const struct tf_item *items = (const struct tf_item *)taken.data;
    size_t pooled = taken.size / sizeof *items;
    uint64_t earliest = order->earliest;
    order->ready.size = 0;
    if (earliest >= horizon || !tf_bytes_reserve(&order->ready, taken.size) ||
        !tf_bytes_reserve(&order->keys, 2 * pooled * sizeof(uint64_t)))
        return false;

    /* Most items go, so it is those that stay which are copied. */
    uint64_t range = MIN(horizon - earliest, UINT64_C(1) << (64 - TF_KEY_INDEX_BITS));
    struct tf_item *staying = (struct tf_item *)order->ready.data;
    uint64_t *keys = (uint64_t *)order->keys.data, used_bits = 1, next_earliest = UINT64_MAX;
    size_t count = 0;
    for (size_t i = 0; i < pooled; i++) {
        uint64_t distance = items[i].start - earliest;
        if (distance < range) {
            used_bits |= distance;
            keys[count++] = distance << TF_KEY_INDEX_BITS | i;
        } else {
            next_earliest = MIN(next_earliest, items[i].start);
            *staying++ = items[i];
        }
    }
    order->pool = order->ready;
    order->pool.size = (pooled - count) * sizeof *items;
    order->ready = taken;
    order->earliest = next_earliest;
    unsigned bits = tf_log2(used_bits) + 1;
    *batch = (struct tf_batch){items, radix_sort(keys, keys + count, count, bits), count};
    return true;
}

bool tf_order_next(struct tf_order *order, struct tf_batch *batch)
{
    do {
        /* What stays in the pool is looked at again, so a fuller pool takes in more at a time. */
        size_t target = order->pool.size * 5 / 4 + BATCH_ITEMS * sizeof(struct tf_item);
        while (order->sources.size && order->pool.size < target)
            load_next_bin(order);
        /* Only the overlapping records of a damaged image can pile up so. */
        if (order->pool.size / sizeof(struct tf_item) >> TF_KEY_INDEX_BITS) {
            tf_image_damaged(order->image, "too many records overlap");
            return false;
        }
        bool taken = take_batch(order, tf_heap_time(&order->sources), batch);
        order->failed |= order->sources.failed || order->pool.failed || order->ready.failed ||
                         order->keys.failed;
        if (taken)
            return !order->failed;
    } while (order->sources.size && !order->failed);
    return false;
}

void tf_order_free(struct tf_order *order)
{
    tf_bytes_free(&order->sources);
    tf_bytes_free(&order->pool);
    tf_bytes_free(&order->ready);
    tf_bytes_free(&order->keys);
}

void tf_item_record(struct tf_image *image, const struct tf_item *item, struct tf_record *record)
{
    memset(record->fields, 0, sizeof record->fields);
    record->kind = TF_KIND_CALL;
    record->count = 1;
    record->fields[0] = item->what & (TF_MAX_REGIONS - 1);
    if (item->what & TF_ITEM_LONG) {
        const struct tf_bin *bin = tf_image_bin(image, item->bin);
        struct tf_cursor cursor = tf_cursor_of(image, bin);
        cursor.at = (const uint8_t *)bin + (item->what & ((1U << TF_ITEM_NTH_SHIFT) - 1));
        record->fields[0] = 0;
        tf_decode(image, &cursor, record);
    }
    record->end = item->end;
    record->span = item->end - item->start;
}
