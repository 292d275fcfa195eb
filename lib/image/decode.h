/* Decodes the records of one bin, as records.h lays them out. It never reads outside the bin. */
#ifndef TF_IMAGE_DECODE_H
#define TF_IMAGE_DECODE_H

#include <stdbool.h>
#include <string.h>

#include "image/reader.h"

struct tf_cursor {
    const uint8_t *at;
    const uint8_t *limit;
    uint64_t end; /* of the latest record */
    uint64_t span_mask;
    unsigned span_bits;
};

static inline struct tf_cursor tf_cursor_of(const struct tf_image *image, const struct tf_bin *bin)
{
    unsigned band = bin->partition % TF_BANDS;
    unsigned span_bits = band < 63 ? band + 1 : 63;
    return (struct tf_cursor){bin->records, (const uint8_t *)bin + image->header.bin_size,
                              bin->base, (UINT64_C(1) << span_bits) - 1, span_bits};
}

/* `word` holds the record's bytes, and maybe others after them. */
static inline void tf_decode_word(struct tf_cursor *cursor, uint64_t word, uint32_t *region,
                                  uint64_t *span)
{
    static const uint8_t widths[] = TF_REGION_WIDTHS;
    static const uint64_t length_masks[] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff};
    unsigned length = word & 7;
    unsigned width = widths[word >> 3 & 3];
    word = (word & length_masks[length]) >> 5;
    *region = (uint32_t)word & ((1U << width) - 1);
    word >>= width;
    *span = word & cursor->span_mask;
    cursor->end += word >> cursor->span_bits;
    cursor->at += length;
}

/* The fast path: takes the next record if it is short and not at the very end of the bin. */
static inline bool tf_decode_short(struct tf_cursor *cursor, uint32_t *region, uint64_t *span)
{
    uint64_t word;
    if (__builtin_expect(cursor->limit - cursor->at < (ptrdiff_t)sizeof word, 0))
        return false;
    memcpy(&word, cursor->at, sizeof word);
    if (__builtin_expect(!(word & 7), 0))
        return false;
    tf_decode_word(cursor, word, region, span);
    return true;
}

/* Takes any record; a short one comes as a TF_KIND_CALL. Fields beyond its count are not set. False
 * at the end of the bin, and at a broken record, which is noted as damage. */
bool tf_decode(struct tf_image *image, struct tf_cursor *cursor, struct tf_record *record);

#endif
