#include "monitor/stacks/timer.h"

#include <linux/perf_event.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "base/system.h"
#include "monitor/stacks/peek.h"

#define PAGE 4096
#define SECOND 1000000000U

/* Returns a mapping that keeps the event alive without its descriptor, or -errno. */
static long start_perf(int tid, int signal, uint64_t period_ns)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER0,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = period_ns,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    long file = TF_SYSCALL(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return file;
    struct f_owner_ex owner = {F_OWNER_TID, tid};
    long result = TF_SYSCALL(SYS_fcntl, file, F_SETSIG, signal);
    if (result == 0)
        result = TF_SYSCALL(SYS_fcntl, file, F_SETOWN_EX, &owner);
    if (result == 0)
        result = TF_SYSCALL(SYS_fcntl, file, F_SETFL, O_ASYNC);
    if (result == 0)
        result = TF_SYSCALL(SYS_mmap, 0, PAGE, PROT_READ, MAP_SHARED, file, 0);
    TF_SYSCALL(SYS_close, file);
    return result;
}

/* Returns the timer's id, or -errno. */
static long start_posix(int tid, int signal, uint64_t period_ns)
{
    struct sigevent event = {.sigev_signo = signal, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = tid;
    struct timespec period = {(time_t)(period_ns / SECOND), (long)(period_ns % SECOND)};
    struct itimerspec schedule = {period, period};
    int id = 0;
    long result = TF_SYSCALL(SYS_timer_create, tf_clock_of_thread(tid, TF_USER_TIME), &event, &id);
    if (result == 0 && (result = TF_SYSCALL(SYS_timer_settime, id, 0, &schedule, 0)) != 0)
        TF_SYSCALL(SYS_timer_delete, id);
    return result ? result : id;
}

struct tf_timer tf_timer_start(int tid, int signal, uint64_t period_ns)
{
    /* A seccomp filter may answer an unusual system call by ending the process. */
    long handle = tf_calls_are_filtered() ? -1 : start_perf(tid, signal, period_ns);
    if (handle >= 0)
        return (struct tf_timer){TF_TIMER_PERF, handle};
    handle = start_posix(tid, signal, period_ns);
    return (struct tf_timer){handle >= 0 ? TF_TIMER_POSIX : TF_TIMER_NONE, handle};
}

void tf_timer_stop(struct tf_timer *timer)
{
    if (timer->kind == TF_TIMER_PERF)
        TF_SYSCALL(SYS_munmap, timer->handle, PAGE);
    else if (timer->kind == TF_TIMER_POSIX)
        TF_SYSCALL(SYS_timer_delete, timer->handle);
    TF_STORE(timer->kind, TF_TIMER_NONE);
}
