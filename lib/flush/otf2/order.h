/* Gives one thread's records by rising start, in memory that does not grow with their number.
 *
 * A bin holds calls in the order of their ends, and any record may have started long before its
 * neighbours. So the bins are sorted by the earliest start in each, and decoded in that order into
 * a pool. Whatever in the pool starts before the next bin does is complete: it is sorted and given
 * out. The pool keeps only the records of bins that reach across that time.
 *
 * The order of the bins is kept in tf_bin.next, which no reader trusts: an array would grow with
 * the buffer. That is the only field of an image that the flush writes. */
#ifndef TF_FLUSH_OTF2_ORDER_H
#define TF_FLUSH_OTF2_ORDER_H

#include "flush/state/state.h"

/* tf_item.what is a region id for a call without attributes, and else has one of these flags. */
#define TF_ITEM_OPEN (1U << 31) /* a call that is on the stack, not in a bin; and its region id */
#define TF_ITEM_LONG (1U << 30) /* and its offset in the bin, and above that its place's `nth` */
#define TF_ITEM_NTH_SHIFT 16U

/* A long record has at least four bytes. */
_Static_assert(TF_MAX_BIN_SIZE <= 1U << TF_ITEM_NTH_SHIFT &&
                   TF_MAX_BIN_SIZE / 4 <= TF_ITEM_LONG >> TF_ITEM_NTH_SHIFT,
               "an item can name any record");

struct tf_item {
    uint64_t start;
    uint64_t end;
    uint32_t bin;
    uint32_t what;
};

struct tf_order {
    struct tf_image *image;
    struct tf_selection *selection; /* null for all records; set it after tf_order_start */
    struct tf_bytes sources;        /* a heap of the bins to decode next */
    struct tf_bytes pool, ready, keys;
    uint64_t earliest; /* start in the pool */
    bool failed;       /* memory ran out */
};

/* The keys are sorted, and the low bits of each are the position of an item. */
struct tf_batch {
    const struct tf_item *items;
    const uint64_t *keys;
    size_t count;
};

#define TF_KEY_INDEX_BITS 24U
#define TF_KEY_INDEX_MASK ((1U << TF_KEY_INDEX_BITS) - 1)

static inline const struct tf_item *tf_batch_item(const struct tf_batch *batch, size_t position)
{
    return &batch->items[batch->keys[position] & TF_KEY_INDEX_MASK];
}

/* Relinks the bins into sorted runs of `run_length`, which are merged as they are read. */
void tf_order_start(struct tf_order *order, struct tf_image *image, struct tf_bin_list bins,
                    uint32_t run_length);
#define TF_RUN_LENGTH (1U << 17)

/* Adds an item that is in no bin, before the first batch is taken. */
void tf_order_add(struct tf_order *order, struct tf_item item);

/* False at the end. Items with the same start are in one batch, those of one bin as written. */
bool tf_order_next(struct tf_order *order, struct tf_batch *batch);

void tf_order_free(struct tf_order *order);

/* The record that an item stands for. Fields beyond its count are zero. */
void tf_item_record(struct tf_image *image, const struct tf_item *item, struct tf_record *record);

/* For an item that is no call. */
static inline struct tf_record_place tf_item_place(const struct tf_item *item)
{
    return (struct tf_record_place){item->bin, (item->what & ~TF_ITEM_LONG) >> TF_ITEM_NTH_SHIFT};
}

#endif
