/* Markers and counter values: records of one moment that thin out by their number. */
#ifndef TF_RECORD_MARKS_H
#define TF_RECORD_MARKS_H

#include "record/thread.h"

/* `name` is a region that has no calls. `local` is open. */
void tf_write_marker(struct tf_local *local, struct tf_region *name, const int64_t *value);
void tf_write_counter(struct tf_local *local, struct tf_region *name, uint64_t double_bits);

#endif
