/* Bins and the records in them.
 *
 * Every record has an end and a span; its start is end - span. The end is stored as the distance
 * from the end of the record before it in the bin, or from the bin's base. A zero byte ends a bin.
 * A record and the zero after it appear in one store, so a bin is readable at any instant.
 *
 * The starts and ends of one thread's calls are all different ticks, so times alone say which call
 * lies in which. Other records may share a tick with a call: they belong after an enter and before
 * a leave. A call can be in the image more than once (in a stream, for the records it encloses).
 *
 * Short form, for a call without attributes in a call row: 1 to 7 bytes, little-endian. From bit 0:
 *
 *   3 bits          length in bytes
 *   2 bits          which of TF_REGION_WIDTHS the next field has
 *   4 to 24 bits    region id
 *   band + 1 bits   span, where band is that of the bin's partition
 *   the rest        end distance
 *
 * Long form: the byte kind << 3, then varints (LEB128): end distance (zigzag), span, the count of
 * fields, the fields. */
#ifndef TF_IMAGE_RECORDS_H
#define TF_IMAGE_RECORDS_H

#include "image/vocabulary.h"

/* A bin holds data if its first record byte is not zero and its partition is open. windows.h says
 * what the others hold. */
struct tf_bin {
    uint32_t next;   /* the recorder's chain; readers do not trust it */
    uint16_t thread; /* tf_thread.index */
    uint16_t partition;
    uint64_t base;
    uint32_t serial; /* counts the bins that the thread opened: their order */
    uint8_t records[];
};

#define TF_BIN_HEADER 20U
#define TF_MIN_BIN_SIZE 256U
#define TF_MAX_BIN_SIZE 65536U
#define TF_REGION_WIDTHS {4, 8, 13, 24}
#define TF_MAX_REGIONS (1U << 24)
#define TF_MAX_FIELDS 14U

/* A record before encoding, or after decoding. */
struct tf_record {
    uint64_t end;
    uint64_t span;
    uint32_t kind;
    uint32_t count;
    uint64_t fields[TF_MAX_FIELDS];
};

static inline uint64_t tf_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t tf_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}

#endif
