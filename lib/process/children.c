#include "process/children.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "buffer/tables.h"

static uint64_t *count; /* in a page that all descendants share */
static bool counted;

/* The kernel's sum outlives exec, and `tracefit run` has had children of its own. */
static uint64_t cpu_us_at_start;

uint64_t tf_cpu_time_us(int who)
{
    struct rusage usage; /* `= {0}` could become a call of memset */
    usage.ru_utime = usage.ru_stime = (struct timeval){0, 0};
    TF_SYSCALL(SYS_getrusage, who, &usage);
    return (uint64_t)((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                      usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

uint64_t tf_children_cpu_us(void)
{
    return tf_cpu_time_us(RUSAGE_CHILDREN) - cpu_us_at_start;
}

void tf_children_init(void)
{
    long page = TF_SYSCALL(SYS_mmap, 0, sizeof *count, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    count = page < 0 ? NULL : (uint64_t *)page;
    cpu_us_at_start = tf_cpu_time_us(RUSAGE_CHILDREN);
}

void tf_children_count_call(void)
{
    if (count && !TF_LOAD(counted) && !tf_image() &&
        !__atomic_exchange_n(&counted, true, __ATOMIC_RELAXED))
        TF_FETCH_ADD(*count, 1);
}

uint64_t tf_children_count(void)
{
    uint64_t children = count ? TF_LOAD(*count) : 0;
    TF_STORE(tf_buffer.header->limits[TF_LIMIT_FORKS], children);
    return children;
}
