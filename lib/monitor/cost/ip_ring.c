#include "monitor/cost/ip_ring.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "arch/compiler.h"
#include "base/segment.h"
#include "base/system.h"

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
    /* A seccomp filter may answer this system call by killing the process. */
    if (TF_SYSCALL(SYS_prctl, PR_GET_SECCOMP) > 0)
        return -EPERM;
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER0,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = period_ns,
                                    .sample_type = PERF_SAMPLE_IP,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    long file = TF_SYSCALL(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return file;
    /* The mapping keeps the event alive. As it is read-only, new records overwrite old ones. */
    long area = TF_SYSCALL(SYS_mmap, 0, TF_PAGE_SIZE + ring_size(), PROT_READ, MAP_SHARED, file, 0);
    TF_SYSCALL(SYS_close, file);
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
