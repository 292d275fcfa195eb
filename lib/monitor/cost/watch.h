/* Measures what the hooks cost in the running program, by sampling where the busiest thread is.
 *
 * Counts times the cost of a call in a loop are a fair guess for functions, a rough one for MPI,
 * OpenMP and fibers, and blind to muted functions. The share of the samples that lie in tracefit's
 * own code has none of these faults and costs the hooks nothing. But each sample interrupts the
 * thread, so the watch begins only once it would have had enough samples to beat the counts, at a
 * rate that keeps it to about a fiftieth of the cost that it measures.
 *
 * Where the kernel refuses perf events, the counts stand. */
#ifndef TF_MONITOR_COST_WATCH_H
#define TF_MONITOR_COST_WATCH_H

#include "settings/settings.h"

/* What a thread's hooks have cost, going by its counts, in nanoseconds. */
struct tf_hook_cost {
    double functions, others;
    uint32_t tid;
};

static inline double tf_hook_ns(struct tf_hook_cost cost)
{
    return cost.functions + cost.others;
}

/* Also makes the image's struct tf_cost_table. */
bool tf_watch_start(const struct tf_settings *settings);

/* The share of a function's cost that samples miss, or below 0 that they add: see hooks/gcc/cost.h.
 */
void tf_watch_set_stall(double share);

/* At each reading, with what each thread and the busiest have added since the last, and the time
 * since the start. One caller at a time. */
void tf_watch_update(const struct tf_hook_cost *threads, unsigned count,
                     struct tf_hook_cost busiest, double time);

/* On the thread that is about to flush. The next reading is the last. */
void tf_watch_finish(void);

#endif
