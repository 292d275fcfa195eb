#include "monitor/stacks/perf_event.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/system.h"
#include "monitor/stacks/peek.h"

long tf_perf_event_map(struct perf_event_attr event, uint32_t tid, size_t size, int protection)
{
    /* A seccomp filter may answer this system call by killing the process. */
    if (tf_calls_are_filtered())
        return -EPERM;
    event.type = PERF_TYPE_SOFTWARE;
    event.size = PERF_ATTR_SIZE_VER3;
    event.config = PERF_COUNT_SW_CPU_CLOCK;
    event.exclude_hv = 1;
    long file = TF_SYSCALL(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return file;
    long area = TF_SYSCALL(SYS_mmap, 0, size, protection, MAP_SHARED, file, 0);
    TF_SYSCALL(SYS_close, file);
    return area;
}
