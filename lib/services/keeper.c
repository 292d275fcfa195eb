#include "services/keeper.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "arch/clock.h"
#include "arch/system.h"
#include "record/detail.h"

#define MAX_TASKS 16
#define STACK_SIZE ((size_t)1 << 20)
#define NEVER UINT64_MAX
#define IDLE_PERIOD_NS 200000000U

static struct {
    tf_task run;
    uint64_t earliest, due;
    bool woken;
} tasks[MAX_TASKS];
static unsigned task_count;

static uint32_t stopping, running;
static uint32_t calls; /* the keeper sleeps on it */
static int tid;

void tf_keeper_add(tf_task task)
{
    if (task_count < MAX_TASKS)
        tasks[task_count++].run = task;
}

static void call_keeper(void)
{
    __atomic_fetch_add(&calls, 1, __ATOMIC_RELEASE);
    TF_SYSCALL(SYS_futex, &calls, FUTEX_WAKE_PRIVATE, 1);
}

void tf_keeper_wake(tf_task task)
{
    for (unsigned i = 0; i < task_count; i++)
        if (tasks[i].run == task && !__atomic_exchange_n(&tasks[i].woken, true, __ATOMIC_ACQ_REL))
            call_keeper();
}

bool tf_keeper_runs(void)
{
    return TF_ACQUIRE(running) && !TF_ACQUIRE(stopping);
}

int tf_keeper_tid(void)
{
    return TF_LOAD(tid);
}

/* Tasks that are nearly due run along, as each wake-up takes the core from the program. */
static uint64_t run_due_tasks(void)
{
    uint64_t next = NEVER;
    for (unsigned i = 0; i < task_count && !TF_ACQUIRE(stopping); i++) {
        bool woken = __atomic_exchange_n(&tasks[i].woken, false, __ATOMIC_ACQ_REL);
        if (woken || tasks[i].earliest <= tf_monotonic_ns()) {
            uint64_t delay = tasks[i].run();
            tasks[i].due = delay ? tf_monotonic_ns() + delay : NEVER;
            tasks[i].earliest = tasks[i].due - delay / 3;
        }
        if (tasks[i].due < next)
            next = tasks[i].due;
    }
    return next;
}

static int keep(void *unused)
{
    (void)unused;
    tf_thread_disable();
    TF_STORE(tid, (int)TF_SYSCALL(SYS_gettid));
    TF_SYSCALL(SYS_prctl, PR_SET_NAME, "tracefit");
    for (;;) {
        uint32_t seen = TF_ACQUIRE(calls);
        uint64_t due = run_due_tasks();
        if (TF_ACQUIRE(stopping))
            break;
        /* At the level off, its wake-ups would be all that tracing costs. */
        uint64_t rested = tf_monotonic_ns() + IDLE_PERIOD_NS;
        if (due < rested && tf_detail_is_idle())
            due = rested;
        struct timespec time = {(time_t)(due / 1000000000), (long)(due % 1000000000)};
        TF_SYSCALL(SYS_futex, &calls, FUTEX_WAIT_BITSET_PRIVATE, seen, due == NEVER ? NULL : &time,
                   0, FUTEX_BITSET_MATCH_ANY);
    }
    TF_STORE(tid, 0);
    TF_RELEASE(running, 0);
    return 0;
}

/* A program may end by ending all its threads. A pthread of ours must not keep it alive. */
static uint64_t leave_if_alone(void)
{
    char status[1024];
    int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : read(file, status, sizeof status - 1);
    if (file >= 0)
        close(file);
    status[size > 0 ? size : 0] = '\0';
    const char *field = strrchr(status, ')');
    if (field && field[1] && field[2] == 'Z') {
        enum { FIELDS_TO_THREAD_COUNT = 18 };
        for (int i = 0; field && i < FIELDS_TO_THREAD_COUNT; i++)
            field = strchr(field + 1, ' ');
        if (field && strtol(field, NULL, 10) <= 2)
            TF_RELEASE(stopping, 1);
    }
    return 200000000;
}

static void *keep_as_pthread(void *unused)
{
    keep(unused);
    return NULL;
}

static bool start_pthread(void)
{
    tf_keeper_add(leave_if_alone);
    pthread_t thread;
    /* By name we would get our own stand-in, and pass by a sanitiser's that comes before it. */
    __typeof__(pthread_create) *create = (__typeof__(create))dlsym(RTLD_DEFAULT, "pthread_create");
    return create(&thread, NULL, keep_as_pthread, NULL) == 0 && pthread_detach(thread) == 0;
}

#if TF_TUNED
/* A stack, and above it zeros in the place of the thread-local variables that libc and we use. */
static bool start_unknown_to_libc(void)
{
    uintptr_t pointer = (uintptr_t)__builtin_thread_pointer();
    uintptr_t lowest =
        (uintptr_t)&errno < (uintptr_t)&tf_self ? (uintptr_t)&errno : (uintptr_t)&tf_self;
    size_t below = STACK_SIZE + ((pointer - lowest + 65536) & ~(size_t)4095), above = 8192;
    char *area = mmap(NULL, below + above, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED)
        return false;
    /* The ABI wants the control block to point to itself in its first and third word. */
    void **block = (void **)(area + below);
    block[0] = block[2] = block;
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                CLONE_SETTLS;
    return clone(keep, area + STACK_SIZE, flags, NULL, NULL, block, NULL) > 0;
}

/* The sanitisers replace string functions with ones that need their own record of the thread. */
extern void __sanitizer_print_stack_trace(void) __attribute__((weak));
#endif

bool tf_keeper_start(bool needs_libc)
{
    /* By system call, since libc keeps two signals of its own from being blocked. */
    uint64_t all = UINT64_MAX, before;
    TF_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    running = 1;
#if TF_TUNED
    bool started = !needs_libc && !__sanitizer_print_stack_trace && start_unknown_to_libc();
#else
    bool started = false;
    (void)needs_libc;
#endif
    if (!started) {
        sigset_t blocked;
        sigfillset(&blocked);
        pthread_sigmask(SIG_SETMASK, &blocked, NULL);
        started = start_pthread();
    }
    if (!started)
        running = 0;
    TF_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &before, 0, sizeof before);
    return started;
}

void tf_keeper_stop(uint64_t patience_ns)
{
    TF_RELEASE(stopping, 1);
    call_keeper();
    if (TF_SYSCALL(SYS_gettid) == tf_keeper_tid())
        return;
    uint64_t deadline = tf_monotonic_ns() + patience_ns;
    for (unsigned rounds = 0; TF_ACQUIRE(running) && tf_monotonic_ns() < deadline;)
        tf_wait_a_little(&rounds);
}
