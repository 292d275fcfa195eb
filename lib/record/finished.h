/* Calls that ran on no thread of the program, such as the kernels of a GPU stream. A hook learns of
 * them afterwards, and records each with its own times on a device location. They are counted,
 * thinned out and written like any other, at the detail level of the moment. Rules do not apply.
 * Their time adds to their region's totals, so give them regions that no thread calls. */
#ifndef TF_RECORD_FINISHED_H
#define TF_RECORD_FINISHED_H

#include "record/core/region.h"

/* A new location, with the first 15 bytes of `name`. Null if there is no room, which is counted. */
struct tf_thread_state *tf_device_new(const char *name);

/* `start` and `end` are on the scale of tf_ticks(), and `attributes` is as for tf_leave_finish. The
 * calls of one device come in order and do not overlap: one that starts too early is moved, and
 * counted. Any thread may call this outside tf_hook_begin, but only one at a time for each device.
 */
void tf_record_finished(struct tf_thread_state *device, const struct tf_region *region,
                        uint64_t start, uint64_t end, const uint64_t *attributes, unsigned count);

#endif
