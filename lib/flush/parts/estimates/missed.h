/* What the recorder estimates that the throttled functions of one rank did while unpatched. */
#ifndef TF_FLUSH_PARTS_ESTIMATES_MISSED_H
#define TF_FLUSH_PARTS_ESTIMATES_MISSED_H

#include "flush/state/state.h"

/* How many throttled functions that call each other are looked through. */
#define TF_MAX_THROTTLED_NESTING 32U

/* Of one region, mostly as the summary names them. */
struct tf_missed {
    uint64_t calls, calls_error, ns, error_ns, sampled_ns;
    uint64_t own_ns;      /* the part of `ns` that is in no instrumented callee */
    uint64_t recorded_ns; /* its inclusive time as measured */
    uint64_t stalls, stalled_ns, longest_stall_ns;
    uint64_t callees_ns, callees_error_ns; /* what it has given up as a holder */
    bool throttled;
};

/* A function's *holders* are the recorded calls around it, whose exclusive time has its own. */
struct tf_held {
    uint32_t function, holder; /* indexes of regions */
    uint64_t ns;               /* that samples found there */
};

struct tf_rank_missed {
    struct tf_table regions; /* of struct tf_missed, by a region's index */
    struct tf_bytes held;    /* of struct tf_held */
};

/* Before the regions' totals are corrected. */
void tf_missed_read(struct tf_flush *flush, struct tf_rank_missed *missed);
void tf_missed_free(struct tf_rank_missed *missed);

/* Adds the region if it is new, and other pointers then go stale. */
struct tf_missed *tf_missed_of(struct tf_rank_missed *missed, uint32_t region);

/* Null unless the region was throttled. */
struct tf_missed *tf_missed_if_throttled(const struct tf_rank_missed *missed, uint32_t region);

static inline uint64_t tf_whole(double value)
{
    return value > 0 ? (uint64_t)MIN(value, 0x1p62) : 0;
}

#endif
