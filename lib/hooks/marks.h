/* Markers and counter values: records of one moment that thin out by their number. */
#ifndef TF_HOOKS_MARKS_H
#define TF_HOOKS_MARKS_H

#include "record/core/thread.h"

/* `name` is a region that has no calls. `state` is open. */
void tf_write_marker(struct tf_thread_state *state, struct tf_region *name, const int64_t *value);
void tf_write_counter(struct tf_thread_state *state, struct tf_region *name, uint64_t double_bits);

#endif
