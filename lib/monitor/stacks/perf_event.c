#include "monitor/stacks/perf_event.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/descriptors.h"
#include "base/mask.h"
#include "base/system.h"
#include "monitor/stacks/peek.h"

struct event_mapping {
    struct perf_event_attr *event;
    long tid;
    size_t size;
    int protection;
    long result;
};

static void map_event(struct event_mapping *mapping)
{
    long file = mapping->result =
        TF_SYSCALL(SYS_perf_event_open, mapping->event, mapping->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return;
    mapping->result =
        TF_SYSCALL(SYS_mmap, 0, mapping->size, mapping->protection, MAP_SHARED, file, 0);
    TF_SYSCALL(SYS_close, file);
}

static int run_helper(void *mapping)
{
    tf_descriptors_keep_apart();
    map_event(mapping);
    return 0;
}

/* The event would take the number that the program expects from its next open, and opening one can
 * take 10 ms. So a thread with descriptors of its own does it, while this one waits. */
static void map_by_helper(struct event_mapping *mapping)
{
    _Alignas(16) char stack[8192];
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    clone(run_helper, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK,
          mapping);
    tf_mask(SIG_SETMASK, mask);
}

long tf_perf_event_map(struct perf_event_attr event, uint32_t tid, size_t size, int protection)
{
    /* A seccomp filter may answer these system calls by killing the process. */
    if (tf_calls_are_filtered())
        return -EPERM;
    event.type = PERF_TYPE_SOFTWARE;
    event.size = PERF_ATTR_SIZE_VER3;
    event.config = PERF_COUNT_SW_CPU_CLOCK;
    event.exclude_hv = 1;
    struct event_mapping mapping = {&event, tid ? (long)tid : tf_tid(), size, protection, -EAGAIN};
    if (tf_descriptors_are_apart())
        map_event(&mapping);
    else
        map_by_helper(&mapping);
    return mapping.result;
}
