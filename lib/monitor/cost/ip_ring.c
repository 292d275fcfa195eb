#include "monitor/cost/ip_ring.h"

#include <sys/param.h>

#include "arch/compiler.h"
#include "base/segment.h"
#include "base/system.h"
#include "monitor/stacks/perf_event.h"

#define LEAST_RING_SIZE 32768U
/* The kernel goes on writing while we read, so the oldest samples are left alone. */
#define MARGIN 64U

/* The only other records that can come, those of the kernel's throttling, are twice as long. */
struct ip_record {
    struct perf_event_header header;
    uint64_t address;
};

static size_t ring_size(void)
{
    return MAX(TF_PAGE_SIZE, LEAST_RING_SIZE);
}

long tf_ip_ring_open(struct tf_ip_ring *ring, uint32_t tid, uint64_t period_ns)
{
    struct perf_event_attr event = {
        .sample_period = period_ns, .sample_type = PERF_SAMPLE_IP, .exclude_kernel = 1};
    /* As the ring is read-only, new records overwrite old ones. */
    long area = tf_perf_event_map(event, tid, TF_PAGE_SIZE + ring_size(), PROT_READ);
    if (area < 0)
        return area;
    *ring = (struct tf_ip_ring){(void *)area, 0};
    return 0;
}

void tf_ip_ring_close(struct tf_ip_ring *ring)
{
    if (ring->mapping)
        TF_SYSCALL(SYS_munmap, ring->mapping, TF_PAGE_SIZE + ring_size());
    ring->mapping = NULL;
}

double tf_ip_ring_count(struct tf_ip_ring *ring, bool (*wanted)(uintptr_t address))
{
    const struct perf_event_mmap_page *page = ring->mapping;
    const struct ip_record *records = (const void *)((const char *)page + TF_PAGE_SIZE);
    uint64_t written = TF_ACQUIRE(page->data_head), room = ring_size() / sizeof *records;
    uint64_t end = written / sizeof *records, all = end - ring->read / sizeof *records;
    uint64_t looked_at = MIN(all, room - MARGIN), found = 0;
    ring->read = written;
    for (uint64_t i = end - looked_at; i < end; i++) {
        const struct ip_record *record = &records[i % room];
        found += record->header.type == PERF_RECORD_SAMPLE &&
                 record->header.size == sizeof *record && wanted(record->address);
    }
    return found ? (double)found * (double)all / (double)looked_at : 0;
}
