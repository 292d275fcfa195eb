#include "monitor/monitor.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "arch/fp_environment.h"
#include "base/assert.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/imports.h"
#include "base/lock.h"
#include "base/mask.h"
#include "base/segment.h"
#include "process/wakeup.h"
#include "process/warnings.h"
#include "record/selective/detail.h"

#define MAX_TASKS 16
#define STACK_SIZE ((size_t)1 << 20)
#define NEVER UINT64_MAX
#define IDLE_PERIOD_NS 200000000U

static struct {
    tf_task run;
    uint64_t earliest, due;
    bool at_wakeup;
} tasks[MAX_TASKS];
static unsigned task_count;

static uint32_t stopping, running;
static long tid; /* 0 until it has set itself up */
static bool asked_to_end;
static struct tf_lock restart_lock; /* held while there is no thread */

static pthread_t thread;
static pthread_attr_t attributes;
static __typeof__(pthread_create) *create;
static __typeof__(pthread_join) *join; /* null unless the two are those of a second libc */

void tf_monitor_add(tf_task task)
{
    TF_ASSERT(task_count < MAX_TASKS && !running);
    if (task_count < MAX_TASKS)
        tasks[task_count++].run = task;
}

bool tf_monitor_runs(void)
{
    return TF_ACQUIRE(running) && !TF_ACQUIRE(stopping);
}

bool tf_monitor_is_known_to_libc(void)
{
    return !join;
}

/* Tasks that are nearly due run as well, as each wake-up takes the core from the program. */
static uint64_t run_due_tasks(bool woken)
{
    uint64_t next = NEVER;
    for (unsigned i = 0; i < task_count && !TF_ACQUIRE(stopping); i++) {
        if ((woken && tasks[i].at_wakeup) || tasks[i].earliest <= tf_monotonic_ns()) {
            uint64_t delay = tasks[i].run();
            tasks[i].at_wakeup = delay & TF_OR_AT_WAKEUP;
            delay &= ~TF_OR_AT_WAKEUP;
            tasks[i].due = delay ? tf_monotonic_ns() + delay : NEVER;
            tasks[i].earliest = tasks[i].due - delay / 3;
        }
        next = MIN(next, tasks[i].due);
    }
    return next;
}

static void *run_monitor(void *unused)
{
    (void)unused;
    tf_thread_disable();
    tf_traps_disable();
    /* A thread that libc counts may be the last, and then runs exit with the program's files. */
    if (!tf_monitor_is_known_to_libc())
        tf_descriptors_keep_apart();
    TF_RELEASE(tid, tf_tid());
    TF_SYSCALL(SYS_prctl, PR_SET_NAME, "tracefit");
    /* A thread that tf_monitor_end_thread ended may have consumed a wake-up. */
    for (bool woken = true;;) {
        if (__atomic_exchange_n(&asked_to_end, false, __ATOMIC_ACQ_REL))
            return NULL;
        uint64_t due = run_due_tasks(woken);
        if (TF_ACQUIRE(stopping))
            break;
        /* At the detail level off, its wake-ups would be all that tracing costs. */
        uint64_t idle_until = tf_detail_is_idle() ? tf_monotonic_ns() + IDLE_PERIOD_NS : 0;
        woken = tf_wakeup_wait(MAX(due, idle_until));
    }
    TF_STORE(tid, 0);
    TF_RELEASE(running, 0);
    return NULL;
}

/* Null if the program's libc has nothing to lose by a thread, or cannot be loaded twice. */
static void *open_second_libc(void)
{
    const char *single_threaded = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    struct dl_phdr_info libc;
    void *second = NULL;
    /* Before glibc 2.34, threads were in a library that there must be only one of. */
    if (single_threaded && *single_threaded && tf_is_in_libc((const void *)pthread_join) &&
        tf_object_at((uintptr_t)pthread_join, &libc))
        second = dlmopen(LM_ID_NEWLM, libc.dlpi_name, RTLD_LAZY);
    dlerror();
    return second;
}

static int add_thread_storage(struct dl_phdr_info *object, size_t size, void *total)
{
    (void)size;
    for (unsigned i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
    return 0;
}

static bool start_thread(void)
{
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    /* libc lets in two signals of its own, by which it changes the ids of all threads. */
    tf_mask(SIG_UNBLOCK, TF_SIGNAL_BIT(__SIGRTMIN) | TF_SIGNAL_BIT(__SIGRTMIN + 1));
    TF_STORE(tid, 0);
    bool started = create(&thread, &attributes, run_monitor, NULL) == 0;
    tf_mask(SIG_SETMASK, mask);
    if (!started)
        TF_RELEASE(running, 0);
    /* Until then it may hold a copy of the program's descriptors. */
    for (unsigned rounds = 0; !TF_ACQUIRE(tid) && TF_ACQUIRE(running) && tf_wait_a_little(&rounds);)
        continue;
    return started;
}

bool tf_monitor_start(bool needs_libc)
{
    void *libc = needs_libc ? NULL : open_second_libc();
    /* A call by name would reach our own interposer, and bypass a sanitiser's that comes first. */
    create = (__typeof__(create))dlsym(libc ? libc : RTLD_DEFAULT, "pthread_create");
    join = libc ? (__typeof__(join))dlsym(libc, "pthread_join") : NULL;

    /* The thread-local variables of the whole program come out of each thread's stack. */
    size_t stack_size = STACK_SIZE;
    dl_iterate_phdr(add_thread_storage, &stack_size);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    /* A detached thread may call free as it ends. */
    if (!join)
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    running = 1;
    return start_thread();
}

bool tf_monitor_end_thread(void)
{
    if (!tf_monitor_runs() || !tf_lock(&restart_lock, &restart_lock))
        return false;
    long process = TF_SYSCALL(SYS_getpid), old_tid = TF_LOAD(tid);
    TF_RELEASE(asked_to_end, true);
    tf_wakeup_post();
    for (unsigned rounds = 0;
         TF_SYSCALL(SYS_tgkill, process, old_tid, 0) == 0 && tf_wait_a_little(&rounds);)
        continue;
    /* If it has not taken the request, it is busy or has stopped for good. */
    if (__atomic_exchange_n(&asked_to_end, false, __ATOMIC_ACQ_REL)) {
        tf_unlock(&restart_lock);
        return false;
    }
    if (join)
        join(thread, NULL);
    return true;
}

void tf_monitor_restart_thread(void)
{
    int saved = errno;
    if (!start_thread())
        tf_warn_in_summary(
            "throttling, metrics and live control ended early: the program changed its "
            "namespaces or ids, and no thread could be started then");
    tf_unlock(&restart_lock);
    errno = saved;
}

void tf_monitor_stop(uint64_t timeout_ns)
{
    TF_RELEASE(stopping, 1);
    tf_wakeup_post();
    if (tf_tid() == TF_LOAD(tid))
        return;
    uint64_t deadline = tf_monotonic_ns() + timeout_ns;
    for (unsigned rounds = 0; TF_ACQUIRE(running) && tf_monotonic_ns() < deadline;)
        tf_wait_a_little(&rounds);
}
