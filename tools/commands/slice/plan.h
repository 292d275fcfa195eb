/* The first pass of a slice: decides which calls and which paired records stay. A message,
 * collective, team or lock stays whole or goes whole. */
#ifndef TF_SLICE_PLAN_H
#define TF_SLICE_PLAN_H

#include "read/archive/archive.h"
#include "settings/ranges.h"

struct tf_plan {
    struct tf_archive *archive;
    uint64_t from, to, min_duration; /* ticks; both ends belong to the window */
    struct tf_ranges ranks;
    bool no_metrics;

    struct tf_bitset *kept;
    uint64_t *firsts; /* by location: where its events begin in `kept` */
    bool before_init; /* it ends before any of its ranks has left MPI_Init */
};

/* Fills in the last three fields, and puts the ends of the trace for a `from` of 0 and a `to` of
 * UINT64_MAX. False after saying which events cannot be read. */
bool tf_plan_make(struct tf_plan *plan);
bool tf_plan_keeps_location(const struct tf_plan *plan, uint32_t location);
/* A call goes by the position of its Enter. */
bool tf_plan_keeps_event(const struct tf_plan *plan, uint32_t location, uint64_t position);
void tf_plan_free(struct tf_plan *plan);

#endif
