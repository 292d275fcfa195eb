/* Times tracefit's slow paths, for the cost that the summary states. A line at the top of a block
 * times the rest of it. All of this is async-signal-safe and calls no libc. */
#ifndef TF_PROCESS_TIMED_H
#define TF_PROCESS_TIMED_H

#include "base/clock.h"
#include "image/cost.h"

/* For a block of some microseconds on one of the program's threads. These must not nest. */
#define TF_TIMED() TF_TIMED_PLUS(0)

/* `ns` is what it cost to get to the block and back. */
#define TF_TIMED_PLUS(ns)                                                                          \
    const struct tf_timing timing_ __attribute__((cleanup(tf_timed_end), unused)) = {tf_ticks(), ns}

/* For start-up and the loading of a module, which count by their CPU time. These may nest. */
#define TF_TIMED_SET_UP()                                                                          \
    const uint64_t set_up_ __attribute__((cleanup(tf_set_up_end), unused)) = tf_set_up_begin()

struct tf_timing {
    uint64_t start, more_ns;
};

void tf_timed_end(const struct tf_timing *timing);
uint64_t tf_set_up_begin(void);
void tf_set_up_end(const uint64_t *start);

/* Whether the calling thread is in such a block. */
bool tf_is_setting_up(void);

/* Null if the process does not record, or does not yet. */
struct tf_cost_table *tf_cost_table(void);

#endif
