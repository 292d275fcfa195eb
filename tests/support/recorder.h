/* The recorder on a fake clock, and a plain reading of its image that shares no code with the
 * flush. */
#ifndef TF_TESTS_RECORDER_H
#define TF_TESTS_RECORDER_H

#include "buffer/tables.h"
#include "image/windows.h"
#include "record/call.h"
#include "record/core/region.h"

/* Starts afresh. `policy` is as in TRACEFIT_REDUCE; a tick is a nanosecond. */
void start_recorder(uint64_t budget, const char *policy);
void start_recorder_with_bins(uint64_t budget, uint32_t bin_size, const char *policy);

struct tf_region *define_region(const char *name, enum tf_class class_);

/* Each lets `ticks` pass first. */
void enter_after(uint64_t ticks, const struct tf_region *region);
void leave_after(uint64_t ticks, const struct tf_region *region);

struct kept {
    struct tf_record record;
    uint64_t start;
    unsigned thread, partition;
};

/* Null if there are no windows. */
const struct tf_windows *windows_table(void);

/* The step under way counts as a window. */
bool overlaps_window(uint64_t start, uint64_t end);

/* Calls `visit` for every record in an open partition, and for those that image/windows.h adds. */
void each_record(void (*visit)(const struct kept *, void *), void *context);

/* All those records, by thread and start. The caller frees them. */
struct kept *read_records(size_t *count);

/* Null if every bin is in exactly one place and all counts agree; else what is wrong. No thread
 * may be recording. */
const char *broken_invariant(void);

/* A seeded generator, the same everywhere. */
uint64_t next_random(uint64_t *state);

#endif
