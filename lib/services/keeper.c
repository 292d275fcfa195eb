#include "services/keeper.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "arch/clock.h"
#include "arch/lock.h"
#include "arch/mask.h"
#include "record/descriptors.h"
#include "record/detail.h"
#include "record/notes.h"
#include "services/traps.h"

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
static long tid;       /* 0 until it has set itself up */
static bool is_pthread, asked_to_leave;
static struct tf_lock absence;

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

bool tf_keeper_is_pthread(void)
{
    return is_pthread;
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
    tf_traps_disable();
    /* A pthread may be the last to end, and then runs exit with the program's files. */
    if (!is_pthread)
        tf_descriptors_keep_apart();
    TF_RELEASE(tid, TF_SYSCALL(SYS_gettid));
    TF_SYSCALL(SYS_prctl, PR_SET_NAME, "tracefit");
    for (;;) {
        uint32_t seen = TF_ACQUIRE(calls);
        if (__atomic_exchange_n(&asked_to_leave, false, __ATOMIC_ACQ_REL))
            return 0;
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

/* A program may end by ending all its threads. A pthread of ours must not keep it alive. The first
 * thread stays listed when it has ended, but has no working directory. */
static uint64_t leave_if_alone(void)
{
    enum { LINKS = 4 }; /* ".", "..", the first thread and the keeper */
    struct stat threads;
    char directory;
    if (readlink("/proc/self/cwd", &directory, 1) < 0 && errno == ENOENT &&
        stat("/proc/self/task", &threads) == 0 && threads.st_nlink == LINKS)
        TF_RELEASE(stopping, 1);
    return 200000000;
}

static void *keep_as_pthread(void *unused)
{
    keep(unused);
    return NULL;
}

static bool start_pthread(void)
{
    /* libc lets in two signals of its own, by which it changes the ids of all threads. */
    sigset_t blocked;
    sigfillset(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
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
    static char *area = MAP_FAILED;
    if (area == MAP_FAILED)
        area = mmap(NULL, below + above, PROT_READ | PROT_WRITE,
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

static bool can_be_unknown_to_libc(void)
{
    return !__sanitizer_print_stack_trace;
}
#else
#define can_be_unknown_to_libc() false
#define start_unknown_to_libc() false
#endif

static bool start_thread(void)
{
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    TF_STORE(tid, 0);
    bool started = is_pthread ? start_pthread() : start_unknown_to_libc();
    tf_mask(SIG_SETMASK, mask);
    if (!started)
        TF_RELEASE(running, 0);
    /* Until then it may hold a copy of the program's descriptors. */
    for (unsigned rounds = 0; !TF_ACQUIRE(tid) && TF_ACQUIRE(running) && tf_wait_a_little(&rounds);)
        continue;
    return started;
}

bool tf_keeper_start(bool needs_libc)
{
    is_pthread = needs_libc || !can_be_unknown_to_libc();
    if (is_pthread)
        tf_keeper_add(leave_if_alone);
    running = 1;
    return start_thread();
}

bool tf_keeper_leave(void)
{
    if (!tf_keeper_runs() || !tf_lock(&absence, &absence))
        return false;
    long process = TF_SYSCALL(SYS_getpid), thread = TF_LOAD(tid);
    TF_RELEASE(asked_to_leave, true);
    call_keeper();
    for (unsigned rounds = 0;
         TF_SYSCALL(SYS_tgkill, process, thread, 0) == 0 && tf_wait_a_little(&rounds);)
        continue;
    /* If it has not taken the request, it is busy or has stopped for good. */
    if (!__atomic_exchange_n(&asked_to_leave, false, __ATOMIC_ACQ_REL))
        return true;
    tf_unlock(&absence);
    return false;
}

void tf_keeper_return(void)
{
    int saved = errno;
    if (!start_thread())
        tf_note("throttling, metrics and live control ended early: the program changed its "
                "namespaces or ids, and no thread could be started then");
    tf_unlock(&absence);
    errno = saved;
}

void tf_keeper_stop(uint64_t patience_ns)
{
    TF_RELEASE(stopping, 1);
    call_keeper();
    if (TF_SYSCALL(SYS_gettid) == TF_LOAD(tid))
        return;
    uint64_t deadline = tf_monotonic_ns() + patience_ns;
    for (unsigned rounds = 0; TF_ACQUIRE(running) && tf_monotonic_ns() < deadline;)
        tf_wait_a_little(&rounds);
}
