#include "monitor/stacks/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

#include "base/clock.h"
#include "base/segment.h"
#include "base/system.h"
#include "monitor/stacks/machine.h"
#include "monitor/stacks/perf_event.h"

#define DATA_SIZE ((size_t)TF_RING_SAMPLES * 4096)
#define STACK_WORDS 500U

#define TRIAL_PERIOD_NS 100000U
#define TRIALS 5U

/* A PERF_RECORD_SAMPLE with the fields that we ask for. The kernel keeps its size if it can copy
 * only a part of the stack, and `copied` says how many bytes that were. */
struct ring_sample {
    struct perf_event_header header;
    uint64_t time, abi, bp, sp, pc, stack_size;
    uintptr_t words[STACK_WORDS];
    uint64_t copied;
};

bool tf_ring_open(struct tf_ring *ring, uint32_t tid, uint64_t period_ns)
{
    if (!TF_CAN_UNWIND)
        return false;
    /* kernel.perf_event_paranoid above 1 keeps an ordinary user to the time outside the kernel. */
    static bool kernel_refused;
    struct perf_event_attr event = {
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = TF_PERF_REGISTERS,
        .sample_stack_user = STACK_WORDS * sizeof(uintptr_t),
        .exclude_kernel = kernel_refused,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        /* Nobody waits for it, and each wake-up would be a further interrupt. */
        .watermark = 1,
        .wakeup_watermark = DATA_SIZE};
    long area = tf_perf_event_map(event, tid, TF_PAGE_SIZE + DATA_SIZE, PROT_READ | PROT_WRITE);
    if (area < 0 && !kernel_refused) {
        event.exclude_kernel = 1;
        area = tf_perf_event_map(event, tid, TF_PAGE_SIZE + DATA_SIZE, PROT_READ | PROT_WRITE);
        kernel_refused = area >= 0;
    }
    if (area >= 0)
        *ring = (struct tf_ring){(void *)area, period_ns, !kernel_refused};
    return area >= 0;
}

void tf_ring_close(struct tf_ring *ring)
{
    if (ring->page)
        TF_SYSCALL(SYS_munmap, ring->page, TF_PAGE_SIZE + DATA_SIZE);
    ring->page = NULL;
}

static void copy_out(const struct tf_ring *ring, void *into, uint64_t position, size_t size)
{
    const char *data = (const char *)ring->page + TF_PAGE_SIZE;
    size_t offset = position % DATA_SIZE, first = MIN(size, DATA_SIZE - offset);
    memcpy(into, data + offset, first);
    memcpy((char *)into + first, data, size - first);
}

bool tf_ring_take(struct tf_ring *ring, struct tf_stack_copy *stack, uint64_t *time_ns)
{
    static struct ring_sample sample;
    while (ring->page && ring->page->data_tail != TF_ACQUIRE(ring->page->data_head)) {
        uint64_t tail = ring->page->data_tail;
        copy_out(ring, &sample.header, tail, sizeof sample.header);
        bool whole =
            sample.header.type == PERF_RECORD_SAMPLE && sample.header.size == sizeof sample;
        if (whole)
            copy_out(ring, &sample, tail, sizeof sample);
        TF_RELEASE(ring->page->data_tail, tail + sample.header.size);
        if (whole) {
            *stack = (struct tf_stack_copy){sample.pc,
                                            sample.sp,
                                            sample.bp,
                                            sample.words,
                                            MIN(sample.copied / sizeof(uintptr_t), STACK_WORDS),
                                            false};
            *time_ns = sample.time;
            return true;
        }
    }
    return false;
}

/* Spins, and takes the median of the time that is missing around each sample. */
double tf_ring_sample_cost(void)
{
    struct tf_ring ring;
    if (!tf_ring_open(&ring, 0, TRIAL_PERIOD_NS))
        return 0;
    uint64_t costs[TRIALS], head = 0, before = tf_monotonic_ns(), now = before;
    uint64_t deadline = now + 100 * (uint64_t)TRIAL_PERIOD_NS;
    unsigned count = 0;
    while (count < TRIALS && now < deadline) {
        bool sampled = TF_ACQUIRE(ring.page->data_head) != head;
        uint64_t after = tf_monotonic_ns();
        if (sampled) {
            head = TF_ACQUIRE(ring.page->data_head);
            unsigned place = count++;
            for (; place && costs[place - 1] > after - before; place--)
                costs[place] = costs[place - 1];
            costs[place] = after - before;
        }
        before = now;
        now = after;
    }
    tf_ring_close(&ring);
    /* Where none came, this thread has hardly had the CPU. */
    uint64_t median = count ? costs[(count - 1) / 2] : 10000;
    return (double)median;
}
