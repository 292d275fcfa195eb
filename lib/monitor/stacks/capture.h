/* Puts the stacks of all threads into the image, for a crash dump or a snapshot: see
 * image/ending.h. Async-signal-safe, and it needs little stack. */
#ifndef TF_MONITOR_STACKS_CAPTURE_H
#define TF_MONITOR_STACKS_CAPTURE_H

#include "image/ending.h"
#include "monitor/stacks/machine.h"
#include "monitor/stacks/others.h"

/* `own` is where the calling thread is. Each capture replaces the one before, and none follows a
 * final dump. Returns the table, in which the caller's stack is the first; or null if there is no
 * room even for the table's head. */
struct tf_ending_table *tf_capture_stacks(struct tf_stack_top own, enum tf_occasion occasion);

#endif
