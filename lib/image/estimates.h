/* TF_SECTION_ESTIMATES: what is known of throttled functions beyond image/throttle.h. The section
 * is missing until a function is throttled, and from images before version 3. */
#ifndef TF_IMAGE_ESTIMATES_H
#define TF_IMAGE_ESTIMATES_H

#include "image/format.h"

#define TF_HOLDERS 4U

/* A call of a throttled function that takes this long is a *stall*. */
#define TF_STALL_NS UINT64_C(10000000)

struct tf_estimates_table {
    tf_ref entries; /* of struct tf_estimates_entry */
    tf_ref stalls;  /* an array of struct tf_stall, with the longest */
    uint32_t stall_count;
    uint32_t reserved;
};

/* Errors are two standard errors, plus a bound on the bias. */
struct tf_estimates_entry {
    tf_ref next;
    tf_ref region;
    uint64_t calls_error; /* of tf_throttle.missed_calls */
    uint64_t error_ns;    /* of tf_throttle.missed_ns */
    uint64_t own_ns;      /* the part of missed_ns that is not in instrumented callees */
    uint64_t sampled_ns;  /* the part of missed_ns that comes from samples, and not from probes */
    uint64_t stall_count, stalled_ns, longest_stall_ns;
    /* The first regions that were found to have `own_ns` in their exclusive time, and how much. */
    tf_ref holders[TF_HOLDERS];
    uint64_t held_ns[TF_HOLDERS];
};

/* It nests with the recorded calls of its thread: both its ends lie directly in the same one. */
struct tf_stall {
    uint64_t start, end; /* not to be drawn unless `start` is below `end` */
    tf_ref region;
    uint16_t thread; /* tf_thread.index */
    uint16_t depth;
};

#endif
