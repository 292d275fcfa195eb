/* Goes through the kept records of some rows that are no calls, by rising place and not by time.
 * They are those that the timeline will offer to the flush part of their kind.
 *
 *     for (struct tf_scan scan = {.flush = flush, .rows = 1U << row}; tf_scan_next(&scan);) */
#ifndef TF_FLUSH_STATE_SCAN_H
#define TF_FLUSH_STATE_SCAN_H

#include "flush/state/state.h"
#include "image/decode.h"

struct tf_scan {
    struct tf_flush *flush;
    uint32_t rows;   /* one bit for each enum tf_stream, or TF_PINNED_ROW */
    bool unfiltered; /* also give the records that do not count */

    /* What tf_scan_next has found. */
    struct tf_record record; /* fields beyond its count are zero */
    struct tf_record_place place;
    const struct tf_location *location;
    unsigned band;
    bool counts; /* it is selected, and within the run */

    struct tf_cursor cursor;
    struct tf_sieve sieve;
    uint32_t next_bin, next_nth;
};

/* False at the end, where it calls tf_release_image. */
bool tf_scan_next(struct tf_scan *scan);

static inline bool tf_bin_is_in_rows(const struct tf_bin *bin, uint32_t rows)
{
    unsigned row = bin->partition / TF_BANDS;
    return row <= TF_PINNED_ROW && rows >> row & 1;
}

#endif
