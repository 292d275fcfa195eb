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
 * Long form: the byte kind << 3, then LEB128 numbers: end distance (zigzag), span, the count of
 * fields, the fields. */
#ifndef TF_IMAGE_RECORDS_H
#define TF_IMAGE_RECORDS_H

#include <stdint.h>

/* A bin holds data if its first record byte is not zero and its partition is open. */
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

/* The fields of each kind follow its name. Fields that a reader does not know are skipped. */
enum tf_kind {
    TF_KIND_CALL = 1,      /* region id, then pairs of enum tf_attribute and value */
    TF_KIND_MARKER,        /* region id of its name, zigzag value + 1 or 0 for none */
    TF_KIND_COUNTER,       /* region id of its name, the bits of a double with the bytes swapped */
    TF_KIND_DETAIL,        /* the enum tf_detail that the thread has from here on */
    TF_KIND_SERIES = 7,    /* never stored: the flush makes it up */
    TF_KIND_FIRST_MPI = 8, /* 8 to 15: image/mpi.h */
    TF_KIND_FIRST_OPENMP = 16, /* 16 to 21: image/openmp.h */
    TF_KIND_FIRST_SAMPLE = 22, /* 22 to 25: image/samples.h */
    TF_KIND_N = 32
};

/* X(identifier, OTF2 attribute name, description). */
#define TF_ATTRIBUTES(X)                                                                           \
    X(PEER, "peer", "Rank of the partner in MPI_COMM_WORLD")                                       \
    X(TAG, "tag", "Message tag")                                                                   \
    X(BYTES, "bytes", "Bytes moved by the call")                                                   \
    X(POLLS, "polls", "Unsuccessful tests or probes that this call stands for")                    \
    X(CALLER, "caller", "Where the call was made from") /* a region id */                          \
    X(MPI_CALLS, "mpi_calls", "MPI calls summed up in this phase")                                 \
    X(MPI_TIME, "mpi_ns", "Time in those MPI calls") /* stored in ticks */                         \
    X(OPENMP_CALLS, "openmp_calls", "OpenMP constructs summed up in this phase")                   \
    X(OPENMP_TIME, "openmp_wait_ns", "Time waited in those constructs") /* stored in ticks */

#define TF_ENUMERATOR(id, ...) TF_ATTRIBUTE_##id,
enum tf_attribute { TF_ATTRIBUTES(TF_ENUMERATOR) TF_ATTRIBUTE_N };
#undef TF_ENUMERATOR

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
