/* Has the kernel note a thread's instruction pointer at a fixed period of its CPU time, into a ring
 * that we read later. */
#ifndef TF_MONITOR_COST_IP_RING_H
#define TF_MONITOR_COST_IP_RING_H

#include <stdbool.h>
#include <stdint.h>

struct tf_ip_ring {
    void *mapping; /* null while it is closed */
    uint64_t read; /* in bytes, since it was opened */
};

/* Returns 0 or -errno. Only user code is sampled. */
long tf_ip_ring_open(struct tf_ip_ring *ring, uint32_t tid, uint64_t period_ns);
void tf_ip_ring_close(struct tf_ip_ring *ring);

/* How many samples since the last call are `wanted`. The ring holds about 2,000; if there were
 * more, the latest stand for the rest. */
double tf_ip_ring_count(struct tf_ip_ring *ring, bool (*wanted)(uintptr_t address));

#endif
