#include "hooks/sample/sampler.h"

#include <dirent.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "arch/stack.h"
#include "base/hash.h"
#include "base/mask.h"
#include "base/next.h"
#include "base/proc_file.h"
#include "hooks/hook.h"
#include "hooks/sample/addresses.h"
#include "hooks/sample/callers.h"
#include "hooks/sample/cost.h"
#include "hooks/sample/off_cpu.h"
#include "hooks/sample/period.h"
#include "hooks/subsystem.h"
#include "loader/scan.h"
#include "monitor/stacks/blocked.h"
#include "monitor/stacks/signals.h"
#include "monitor/stacks/timer.h"
#include "process/self.h"
#include "process/signal_stack.h"
#include "process/timed.h"
#include "process/warnings.h"
#include "record/core/region.h"

#define STACK_SIZE 65536U
#define RESERVED (-1)

/* With less, a thread would do little but take samples. */
#define MIN_PERIOD_NS 50000U

#define WATCH_PERIOD_NS 100000000U
#define WATCHES_PER_SCAN 32U

/* Between two looks for blocked threads: while some are, and at the start of the run. */
#define LOOK_PERIOD_NS 10000000U

/* One thread's timer and samples. It lies at the top of the stack that the samples are taken on,
 * and is reused for a later thread. */
struct sampler {
    struct sampler *next;
    int tid;         /* 0 if it is free; RESERVED if it is for a thread that is starting */
    uint32_t starts; /* a futex: counts the new threads that have attached it */
    bool in_handler;
    struct tf_timer timer;
    uint64_t cpu_ns;    /* the thread's CPU time that samples have accounted for */
    uint64_t signalled; /* in ticks */
    void *(*routine)(void *);
    void *argument;
    const ucontext_t *context;
    struct tf_samples samples;
    struct tf_off_cpu off_cpu;
    struct tf_callers callers;
};

TF_NEXT(sigaction);

static int signal_number;               /* 0 while nothing is sampled */
static int lost_signal, blocked_signal; /* for the warnings at the end */
static uint64_t period_ns;
static struct tf_kernel_action original, installed;
static pthread_key_t end_key;
static struct tf_descriptor thread_list;

/* Entries are added, taken and given back under the lock. The handler only reads. */
static struct tf_lock lock;
static struct sampler *samplers;
static uint32_t without_timer, with_coarse_timer;
static bool with_small_stack;

static _Thread_local struct sampler *own __attribute__((tls_model("initial-exec")));

int tf_sampler_signal(void)
{
    int number = TF_ACQUIRE(signal_number);
    return number && TF_ACQUIRE(tf_process.recording) ? number : 0;
}

bool tf_sampler_unwinds(void)
{
    return own && (own->in_handler || own->callers.unwinds);
}

static struct sampler *find(int tid)
{
    struct sampler *sampler = TF_ACQUIRE(samplers);
    while (sampler && TF_ACQUIRE(sampler->tid) != tid)
        sampler = sampler->next;
    return sampler;
}

static void take_sample(void *argument)
{
    TF_TIMED_PLUS(tf_signal_ns);
    struct sampler *sampler = argument;
    bool exact = TF_LOAD(sampler->timer.kind) == TF_TIMER_PERF;
    uint64_t period = TF_LOAD(period_ns), cpu_ns = period;
    /* Asking the kernel costs as much as all the rest. A punctual signal says that one period of
     * CPU time has passed. */
    uint64_t now = tf_ticks();
    if (!exact || now - sampler->signalled > tf_ns_to_ticks(period + period / 2)) {
        uint64_t total_ns = tf_thread_cpu_ns();
        cpu_ns = total_ns > sampler->cpu_ns ? total_ns - sampler->cpu_ns : 0;
    }
    sampler->signalled = now;
    sampler->cpu_ns += cpu_ns;
    /* That is our work, and would look like the program's calls of the dynamic linker. */
    if (tf_is_setting_up())
        return;
    tf_sample(&sampler->samples, sampler->context, sampler->tid, cpu_ns, exact ? period : 0);
    tf_sample_cost_add(tf_ticks() - now);
}

static struct tf_path *find_callers(struct tf_thread_state *state, uintptr_t sp)
{
    if (TF_UNLIKELY(!own) && !(own = find(tf_tid())))
        return NULL;
    return tf_callers_find(&own->callers, state, sp, (char *)own - STACK_SIZE, STACK_SIZE);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    if ((info->si_code != POLL_IN && info->si_code != SI_TIMER) || !tf_sampler_signal() ||
        (!own && !(own = find(tf_tid()))))
        return;
    int saved = errno;
    own->context = context;
    own->in_handler = true;
    tf_call_on_stack(own, take_sample, (char *)own - STACK_SIZE, STACK_SIZE);
    own->in_handler = false;
    errno = saved;
}

/* The lock is held, here and in the next four. */
static void detach(struct sampler *sampler)
{
    tf_timer_stop(&sampler->timer);
    TF_RELEASE(sampler->tid, 0);
}

/* `stopped_only` looks just at those without a timer, as after end_thread. */
static void detach_exited(bool stopped_only)
{
    for (struct sampler *sampler = samplers; sampler; sampler = sampler->next) {
        int tid = TF_LOAD(sampler->tid);
        if (tid > 0 && !(stopped_only && sampler->timer.kind != TF_TIMER_NONE) &&
            TF_SYSCALL(SYS_tgkill, tf_buffer.header->pid, tid, 0) == -ESRCH)
            detach(sampler);
    }
}

static struct sampler *take_sampler(void)
{
    detach_exited(true);
    struct sampler *sampler = find(0);
    if (!sampler) {
        char *stack = tf_stack_map(STACK_SIZE + sizeof *sampler);
        if (!stack) {
            TF_FETCH_ADD(without_timer, 1);
            return NULL;
        }
        sampler = (struct sampler *)(stack + STACK_SIZE);
        sampler->next = samplers;
        TF_RELEASE(samplers, sampler);
    }
    TF_STORE(sampler->tid, RESERVED);
    return sampler;
}

static void start_timer(struct sampler *sampler, int tid)
{
    int signal = tf_sampler_signal();
    struct tf_timer timer = signal ? tf_timer_start(tid, signal, period_ns) : (struct tf_timer){0};
    sampler->timer.handle = timer.handle;
    TF_STORE(sampler->timer.kind, timer.kind);
    /* A thread that has ended meanwhile has no clock. */
    TF_FETCH_ADD(without_timer, signal && timer.kind == TF_TIMER_NONE && tf_cpu_ns_of_thread(tid));
    TF_FETCH_ADD(with_coarse_timer, timer.kind == TF_TIMER_POSIX);
}

static void attach(struct sampler *sampler, int tid)
{
    sampler->cpu_ns = tf_cpu_ns_of_thread(tid);
    TF_RELEASE(sampler->tid, tid);
    start_timer(sampler, tid);
}

/* It keeps its sampler until it is gone, or the monitor thread would take it for a new thread. */
static void end_thread(void *argument)
{
    TF_TIMED();
    struct sampler *sampler = argument;
    if (!tf_sampler_signal() || !tf_lock(&lock, &own))
        return;
    bool was_sampled = sampler->timer.kind != TF_TIMER_NONE;
    tf_timer_stop(&sampler->timer);
    tf_unlock(&lock);
    uint64_t cpu_ns = tf_thread_cpu_ns();
    if (was_sampled && cpu_ns > sampler->cpu_ns)
        tf_samples_add_rest(&sampler->samples, sampler->tid, cpu_ns - sampler->cpu_ns);
}

void tf_sampler_mind_small_stack(void)
{
    int saved = errno;
    if (tf_sampler_signal() && tf_is_traced_process() && (own || (own = find(tf_tid())))) {
        TF_STORE(with_small_stack, true);
        end_thread(own);
    }
    errno = saved;
}

static void begin_thread(struct sampler *sampler)
{
    int signal = tf_sampler_signal(), tid = tf_tid();
    pthread_setspecific(end_key, sampler);
    if (!signal || !tf_lock(&lock, &own))
        return;
    /* An earlier thread may have had this id. */
    struct sampler *earlier = find(tid);
    if (earlier)
        detach(earlier);
    own = sampler;
    attach(sampler, tid);
    tf_unlock(&lock);
    tf_mask(SIG_UNBLOCK, TF_SIGNAL_BIT(signal));
}

static struct sampler *reserve(void)
{
    if (!tf_sampler_signal() || !tf_lock(&lock, &own))
        return NULL;
    struct sampler *sampler = take_sampler();
    tf_unlock(&lock);
    return sampler;
}

static void *run_thread(void *reserved)
{
    struct sampler *sampler = reserved;
    {
        TF_TIMED();
        begin_thread(sampler);
    }
    TF_FETCH_ADD(sampler->starts, 1);
    TF_SYSCALL(SYS_futex, &sampler->starts, FUTEX_WAKE_PRIVATE, 1);
    return sampler->routine(sampler->argument);
}

int tf_sampler_create(__typeof__(pthread_create) *create, pthread_t *thread,
                      const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    struct sampler *sampler = reserve();
    if (!sampler)
        return create(thread, attributes, routine, argument);
    sampler->routine = routine;
    sampler->argument = argument;
    uint32_t starts = TF_LOAD(sampler->starts);
    int error = create(thread, attributes, run_thread, sampler);
    if (error) {
        TF_RELEASE(sampler->tid, 0);
        return error;
    }
    /* Wait for its timer. Starting that takes a descriptor for a moment, and the caller's next open
     * may count on getting the lowest number. */
    struct timespec timeout = {1, 0};
    while (TF_SYSCALL(SYS_futex, &sampler->starts, FUTEX_WAIT_PRIVATE, starts, &timeout) ==
           -EINTR) {
    }
    return 0;
}

static void adopt_threads(int monitor_tid)
{
    _Alignas(struct dirent64) char entries[4096];
    long directory = thread_list.number;
    if (!tf_descriptor_is_open(&thread_list) || TF_SYSCALL(SYS_lseek, directory, 0, SEEK_SET) != 0)
        return;
    for (long size; (size = TF_SYSCALL(SYS_getdents64, directory, entries, sizeof entries)) > 0;) {
        const struct dirent64 *entry;
        for (long at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(entries + at);
            int tid = (int)strtol(entry->d_name, NULL, 10);
            struct sampler *sampler =
                tid && tid != monitor_tid && !find(tid) ? take_sampler() : NULL;
            if (sampler)
                attach(sampler, tid);
        }
    }
}

static void watch_threads(void)
{
    static unsigned watches;
    struct stat tasks = {0};
    TF_SYSCALL(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0);
    detach_exited(true);
    nlink_t expected = 3; /* ".", ".." and the monitor thread */
    for (const struct sampler *sampler = samplers; sampler; sampler = sampler->next)
        expected += TF_LOAD(sampler->tid) != 0;
    /* The count stays the same if one has ended and another has begun. */
    if (++watches % WATCHES_PER_SCAN && tasks.st_nlink == expected)
        return;
    detach_exited(false);
    /* A thread that is just starting attaches itself, and must not be adopted meanwhile. */
    if (!find(RESERVED))
        adopt_threads(tf_tid());
}

static void stop_timers(void)
{
    for (struct sampler *sampler = samplers; sampler; sampler = sampler->next)
        tf_timer_stop(&sampler->timer);
}

/* If so, the program probably takes it by signalfd or sigwait. */
static bool is_blocked_in_all(int signal)
{
    for (const struct sampler *sampler = samplers; sampler; sampler = sampler->next) {
        int tid = TF_LOAD(sampler->tid);
        if (tid > 0 && !tf_signal_is_blocked_in(tid, signal))
            return false;
    }
    return true;
}

/* Goes on with another signal, if there is one. With `restores`, `signal` gets its original
 * action back, which also discards those that are pending. The lock is held. */
static void switch_signal(int signal, bool restores)
{
    int next = tf_unused_signal(signal);
    if (next && is_blocked_in_all(next))
        next = 0;
    stop_timers();
    if (restores)
        tf_set_action(signal, &original);
    TF_RELEASE(signal_number, next);
    if (!next) {
        TF_STORE(lost_signal, signal);
        return;
    }
    original = tf_action_of(next);
    tf_set_action(next, &installed);
    for (struct sampler *sampler = samplers; sampler; sampler = sampler->next) {
        int tid = TF_LOAD(sampler->tid);
        if (tid > 0 && tf_signal_is_blocked_in(tid, next))
            TF_STORE(blocked_signal, next);
        else if (tid > 0)
            attach(sampler, tid);
    }
}

void tf_sampler_yield_signal(int signal, sighandler_t handler)
{
    if (!signal || signal != tf_sampler_signal() || handler == SIG_DFL || handler == SIG_IGN ||
        handler == SIG_HOLD || handler == installed.handler ||
        TF_SYSCALL(SYS_getpid) != tf_buffer.header->pid || !tf_lock(&lock, &own))
        return;
    int saved = errno;
    if (signal == tf_sampler_signal())
        switch_signal(signal, true);
    errno = saved;
    tf_unlock(&lock);
}

static void follow_cost(void)
{
    uint64_t wanted = tf_affordable_period_ns();
    if (!tf_period_differs(period_ns, wanted))
        return;
    TF_STORE(period_ns, wanted);
    for (struct sampler *sampler = samplers; sampler; sampler = sampler->next) {
        if (sampler->timer.kind != TF_TIMER_NONE) {
            tf_timer_stop(&sampler->timer);
            start_timer(sampler, sampler->tid);
        }
    }
}

/* Also finds the threads that pthread_create did not start. */
static void watch(void)
{
    if (!tf_lock(&lock, &lock))
        return;
    int signal = tf_sampler_signal();
    /* Some programs reset all signals. One may also set a handler where we do not see it. */
    if (signal && tf_signal_is_unused(signal))
        tf_set_action(signal, &installed);
    if (signal && tf_action_of(signal).handler != installed.handler)
        switch_signal(signal, false);
    if (tf_sampler_signal())
        watch_threads();
    if (tf_sampler_signal() && tf_settings()->sample_period_ns == TF_AUTO_TIME)
        follow_cost();
    tf_unlock(&lock);
}

/* Each look takes a core from the program, so they get rare while nothing blocks. Until then they
 * keep to no rhythm, which the program's might match. */
static uint64_t run_task(void)
{
    static uint64_t watched_ns, blocked_ns;
    uint64_t now = tf_monotonic_ns();
    if (now - watched_ns >= WATCH_PERIOD_NS / 2) {
        watched_ns = now;
        watch();
    }
    if (!tf_sampler_signal())
        return 0;
    for (struct sampler *sampler = TF_ACQUIRE(samplers); sampler; sampler = sampler->next) {
        int tid = TF_ACQUIRE(sampler->tid);
        if (tid > 0 && TF_LOAD(sampler->timer.kind) != TF_TIMER_NONE &&
            tf_off_cpu_look(&sampler->off_cpu, &sampler->samples, tid))
            blocked_ns = now;
    }
    uint64_t calm_ns = now - MAX(blocked_ns, tf_buffer.header->clock.start.monotonic_ns);
    uint64_t period = MAX(calm_ns / 16, LOOK_PERIOD_NS);
    return MIN(period * 3 / 4 + tf_scramble(now) % (period / 2), WATCH_PERIOD_NS);
}

/* Returns null, or why there can be no samples. */
static const char *set_up(void)
{
    const char *failure = tf_unwind_load();
    if (failure)
        return failure;
    int signal = tf_unused_signal(0);
    if (!signal)
        return "SIGURG and SIGWINCH are both in use";
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* All, even libc's two internal ones that sigfillset leaves out: no handler may run on our
     * stack. */
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    original = tf_action_of(signal);
    if (pthread_key_create(&end_key, end_thread) != 0 ||
        tf_next_sigaction()(signal, &action, NULL) != 0)
        return "no signal handler could be set";
    installed = tf_action_of(signal);
    tf_proc_file_open(&thread_list, "/proc/self/task");
    tf_signal_measure(signal);
    TF_RELEASE(signal_number, signal);
    return NULL;
}

static bool start_sampling(const struct tf_settings *settings)
{
    if (!(period_ns = settings->sample_period_ns))
        return false;
    if (period_ns < MIN_PERIOD_NS) {
        period_ns = MIN_PERIOD_NS;
        tf_warn("TRACEFIT_SAMPLE_PERIOD is raised to %u us", MIN_PERIOD_NS / 1000);
    }
    const char *failure = set_up();
    if (failure) {
        tf_warn("no samples are taken: %s", failure);
        return false;
    }
    if (period_ns == TF_AUTO_TIME)
        period_ns = tf_affordable_period_ns();
    tf_modules_scan(); /* for libunwind's sake: see interpose/signal_masks.c */
    tf_addresses_start();
    tf_blocked_init();
    struct sampler *sampler = reserve();
    if (sampler)
        begin_thread(sampler);
    TF_RELEASE(tf_find_callers, find_callers);
    tf_hook_is_active(TF_HOOK_SAMPLE);
    return true;
}

static const char *name_of(int signal)
{
    return signal == SIGURG ? "SIGURG" : "SIGWINCH";
}

static void finish_sampling(void)
{
    TF_RELEASE(signal_number, 0);
    if (tf_lock(&lock, &lock)) {
        stop_timers();
        tf_unlock(&lock);
    }
    struct timespec tick = {0, 0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    if (TF_LOAD(with_coarse_timer) && tf_settings()->sample_period_ns < (uint64_t)tick.tv_nsec)
        tf_warn("samples came only every %ld us: the kernel refuses perf events "
                "(see kernel.perf_event_paranoid), and its other timers are no finer",
                tick.tv_nsec / 1000);
    if (TF_LOAD(without_timer))
        tf_warn("some threads were not sampled: the kernel gave them no timer");
    if (TF_LOAD(with_small_stack))
        tf_warn("sampling of some threads stopped early: the program gave them a signal stack that "
                "is too small");
    if (TF_LOAD(lost_signal))
        tf_warn("sampling stopped early: the program set a handler for %s, and %s is in use too",
                name_of(lost_signal), name_of(SIGURG + SIGWINCH - lost_signal));
    if (TF_LOAD(blocked_signal))
        tf_warn("sampling of some threads stopped early: the program set a handler for %s, and "
                "they block %s",
                name_of(SIGURG + SIGWINCH - blocked_signal), name_of(blocked_signal));
}

const struct tf_subsystem tf_sample_subsystem = {start_sampling, run_task, finish_sampling};
