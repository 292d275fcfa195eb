/* The process's one buffer, laid out as image/format.h shows. A bin is in one of these places:
 *
 *   never used ---+                 +--> sealed: on its partition's chain --+
 *                 +--> open: one ---+                                       | the partition
 *   free list ----+    thread's     +--> lent to the tables, for good       | is closed
 *       ^                                                                   |
 *       +-------------------------------------------------------------------+
 *
 * While the process has windows, windows.h keeps the sealed bins in place of the chains.
 *
 * An open bin is its thread's alone. Everything else changes only under `lock`, and in such an
 * order that a change that is cut off (a signal handler may jump out of it) at worst leaks bins.
 * Bins are numbered from 1, so that 0 is none. */
#ifndef TF_BUFFER_BUFFER_H
#define TF_BUFFER_BUFFER_H

#include <stddef.h>

#include "base/lock.h"
#include "image/format.h"

/* A weight that no cut drops. */
#define TF_PINNED (UINT64_C(1) << 63)
/* A threshold that no weight reaches. */
#define TF_NEVER UINT64_MAX

/* Rows from here on hold no partitions and keep nothing. */
#define TF_MUTED_ROW TF_MAX_ROWS
#define TF_THRESHOLD_N (TF_MUTED_ROW + TF_MAX_DEPTHS)

struct tf_chain {
    uint32_t head, tail, count;
};

struct tf_buffer_plan {
    uint64_t budget;
    uint32_t bin_size;
    uint32_t tables_size;
    struct tf_axes axes;
};

struct tf_buffer {
    struct tf_header *header; /* null until the buffer is set up */
    uint8_t *bins;
    uint32_t bin_size;
    uint32_t reserve; /* bins that only the ends of open calls get, once the buffer is full */
    struct tf_chain *chains;
    uint32_t classes_seen; /* one bit for each class that has a region */
    bool holds;            /* closed partitions are written too, for the sake of windows */
    /* For each row, the least weight that is written. Read without the lock. */
    uint64_t thresholds[TF_THRESHOLD_N];

    _Alignas(64) struct tf_lock lock;
    uint32_t free_head, free_count;
    uint32_t open_count;
    uint32_t lent_head, lent_count;
    uint32_t writer_count;        /* those that hold an open bin */
    uint32_t generation;          /* counts changes of the cut */
    uint32_t sealed[TF_MAX_ROWS]; /* in open partitions */
};

extern TF_HIDDEN struct tf_buffer tf_buffer;

/* What the rows of `depth` and `class` take of the table area: the heads of their chains, and a
 * byte for each partition in the first few threads. */
static inline uint32_t tf_axes_size(struct tf_axes axes)
{
    return (axes.classes * axes.depths - 1U) * TF_BANDS * ((uint32_t)sizeof(struct tf_chain) + 3);
}

/* Fills in the sizes that are 0 and the number of depths; the axes come as 1 (folded) or not. */
void tf_buffer_complete_plan(struct tf_buffer_plan *plan);

/* `memory` is plan->budget bytes of zeros. */
void tf_buffer_init(void *memory, const struct tf_buffer_plan *plan);

static inline struct tf_bin *tf_bin_at(uint32_t number)
{
    return (struct tf_bin *)(tf_buffer.bins + (size_t)(number - 1) * tf_buffer.bin_size);
}

/* From the start of the image. */
static inline uint64_t tf_bin_offset(uint32_t number)
{
    return (uint64_t)((char *)tf_bin_at(number) - (char *)tf_buffer.header);
}

static inline bool tf_buffer_is_full(void)
{
    return TF_LOAD(tf_buffer.header->cut.full_time) != 0;
}

static inline bool tf_buffer_is_open(unsigned partition)
{
    return tf_partition_is_open(tf_buffer.header->axes, &tf_buffer.header->cut, partition);
}

/* Whether records are written to it. */
static inline bool tf_buffer_keeps(unsigned partition)
{
    return tf_buffer.holds || tf_buffer_is_open(partition);
}

/* The rest needs the lock. */

/* How many bins can be taken, with the reserve and without it. */
uint32_t tf_buffer_unused(void);
uint32_t tf_buffer_room(void);

/* The sealed bins that no reduction drops; and those with the ones that are lent to the tables. */
uint32_t tf_buffer_pinned(void);
static inline uint32_t tf_buffer_lasting(void)
{
    return tf_buffer_pinned() + TF_LOAD(tf_buffer.lent_count);
}

/* Takes a bin, from the reserve if need be, or returns 0. */
uint32_t tf_buffer_take(void);

void tf_buffer_free(struct tf_chain chain);

/* Hands back an open bin: to its chain, or to the free list if its partition is closed. */
void tf_buffer_seal(uint32_t number);

/* Makes `cut` the buffer's and frees the chains that it closes. The cost depends on the number of
 * rows only: no bin but the last of a chain is touched. */
void tf_buffer_cut(const struct tf_cut *cut);

/* From now on, only open partitions are written. */
void tf_buffer_stop_holding(void);

#endif
