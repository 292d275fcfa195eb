/* How partitions are numbered, and which of them a cut closes.
 *
 * A partition is row * TF_BANDS + band. The rows are
 *
 *   0 .. TF_STREAM_N - 1   one for each stream
 *   TF_PINNED_ROW          calls that are never dropped, all in band 0
 *   TF_FIRST_CALL_ROW ..   one for each (class, depth)
 *
 * An axis that no strategy of the policy drops along is folded, because every partition in use
 * costs each thread an open bin. Under `duration` alone, all calls share one row. */
#ifndef TF_IMAGE_PARTITION_H
#define TF_IMAGE_PARTITION_H

#include <stdbool.h>
#include <stdint.h>

#include "image/vocabulary.h"

#define TF_BANDS 64U
#define TF_MAX_DEPTHS 64U
#define TF_PINNED_ROW 8U
#define TF_FIRST_CALL_ROW 9U
#define TF_PINNED_PARTITION (TF_PINNED_ROW * TF_BANDS)
#define TF_FIRST_CALL_PARTITION (TF_FIRST_CALL_ROW * TF_BANDS)
/* The band of a stream's records that belong to a selected invocation: never thinned out. */
#define TF_SELECTED_BAND 62U
#define TF_TABLE_PARTITION 0xffffU /* marks a bin that holds table entries and no records */
/* Partitions are numbered in 16 bits, so many classes leave room for fewer depths. */
#define TF_MAX_ROWS                                                                                \
    (TF_CALL_CLASS_N < 16 ? TF_FIRST_CALL_ROW + TF_CALL_CLASS_N * TF_MAX_DEPTHS                    \
                          : TF_TABLE_PARTITION / TF_BANDS)

struct tf_axes {
    uint8_t classes;   /* 1 if folded, else the TF_CALL_CLASS_N of the release that wrote it */
    uint8_t depths;    /* 1 to TF_MAX_DEPTHS; deeper calls share the last */
    uint8_t band_fold; /* ORed into a call's band: 0, or 7 if folded */
    uint8_t reserved;
};

/* A cut only ever grows: a closed partition stays closed. */
struct tf_cut {
    uint8_t band;   /* calls in lower bands are dropped */
    uint8_t depths; /* calls at this depth and deeper are dropped; axes.depths at first */
    uint32_t closed_classes __attribute__((packed)); /* one bit for each enum tf_class */
    uint8_t reserved[2];
    uint8_t stream_band[8]; /* a stream's lower bands are dropped; TF_BANDS closes it */
    uint64_t full_time;     /* when `occurrence` ended the timeline, or 0 */
};

static inline unsigned tf_row_count(struct tf_axes axes)
{
    return TF_FIRST_CALL_ROW + (unsigned)axes.classes * axes.depths;
}

/* A call's row is the sum of these two. */
static inline unsigned tf_class_row(struct tf_axes axes, unsigned class_)
{
    return TF_FIRST_CALL_ROW +
           (axes.classes > 1 ? (class_ - TF_FIRST_CALL_CLASS) * axes.depths : 0);
}

static inline unsigned tf_depth_row(struct tf_axes axes, unsigned depth)
{
    return depth < axes.depths ? depth : axes.depths - 1U;
}

/* The lowest band of `row` that is open, or TF_BANDS. `row` is below tf_row_count(axes). */
static inline unsigned tf_lowest_open_band(struct tf_axes axes, const struct tf_cut *cut,
                                           unsigned row)
{
    if (row < TF_PINNED_ROW)
        return cut->stream_band[row];
    if (row == TF_PINNED_ROW)
        return 0;
    unsigned class_ = TF_FIRST_CALL_CLASS + (row - TF_FIRST_CALL_ROW) / axes.depths;
    unsigned depth = (row - TF_FIRST_CALL_ROW) % axes.depths;
    if (depth >= cut->depths || (axes.classes > 1 && (cut->closed_classes >> class_ & 1)))
        return TF_BANDS;
    return cut->band;
}

static inline bool tf_partition_is_open(struct tf_axes axes, const struct tf_cut *cut,
                                        unsigned partition)
{
    return partition % TF_BANDS >= tf_lowest_open_band(axes, cut, partition / TF_BANDS);
}

#endif
