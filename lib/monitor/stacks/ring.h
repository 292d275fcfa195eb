/* Where a running thread is. A perf event on its CPU time copies the top of its stack into a ring
 * buffer, from the timer's interrupt. The thread gets no signal and runs no code for it. */
#ifndef TF_MONITOR_STACKS_RING_H
#define TF_MONITOR_STACKS_RING_H

#include "monitor/stacks/frames.h"

/* How many samples a ring holds. Further ones are lost. Each has 4,000 bytes of the stack. */
#define TF_RING_SAMPLES 16U

struct tf_ring {
    struct perf_event_mmap_page *page; /* null while it is closed */
    uint64_t period_ns;
    bool sees_kernel; /* or else a sample that falls due in a system call or a fault is left out */
};

/* False if the kernel refuses. An open ring takes 68 KiB, and no descriptor. */
bool tf_ring_open(struct tf_ring *ring, uint32_t tid, uint64_t period_ns);
void tf_ring_close(struct tf_ring *ring);

/* Takes the oldest sample, with its CLOCK_MONOTONIC. The copy lasts until the next call. */
bool tf_ring_take(struct tf_ring *ring, struct tf_stack_copy *stack, uint64_t *time_ns);

/* What a sample costs its thread in nanoseconds, tried on the calling one; or 0 if there are no
 * samples to be had. The machine's first perf event makes its caller sleep for some 10 ms. */
double tf_ring_sample_cost(void);

#endif
