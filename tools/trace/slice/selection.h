/* The first pass of a slice: decides which calls and which paired records stay. A message,
 * collective, team or lock stays whole or goes whole. */
#ifndef TF_TRACE_SELECTION_H
#define TF_TRACE_SELECTION_H

#include "settings/ranges.h"
#include "trace/archive/archive.h"

struct tf_selection {
    struct tf_archive *archive;
    uint64_t from, to, min_duration; /* ticks; both ends belong to the window */
    struct tf_ranges ranks;

    struct tf_bits *kept;
    uint64_t *firsts; /* by location: where its events begin in `kept` */
};

/* Fills in the last two fields. */
void tf_select_events(struct tf_selection *selection);
bool tf_selects_location(const struct tf_selection *selection, uint32_t location);
/* A call goes by the position of its Enter. */
bool tf_selects_event(const struct tf_selection *selection, uint32_t location, uint64_t position);
void tf_selection_free(struct tf_selection *selection);

#endif
