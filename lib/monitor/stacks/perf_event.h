/* A perf event that samples a thread at a period of its CPU time. The thread gets no signal, and no
 * descriptor stays open: the mapping keeps the event alive, and is not inherited. */
#ifndef TF_MONITOR_STACKS_PERF_EVENT_H
#define TF_MONITOR_STACKS_PERF_EVENT_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

/* `event` has the period, and what a sample holds. `size` counts the ring and the page before it.
 * A `tid` of 0 is the caller's. Returns that page's address, or -errno. */
long tf_perf_event_map(struct perf_event_attr event, uint32_t tid, size_t size, int protection);

#endif
