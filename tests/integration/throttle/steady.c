/* `hot` is short and never stalls. It prints its calls, and the CPU time that they took in ns. The
 * loop lasts until tracefit's thread has run often enough, however busy the machine is.
 *
 * With -DNESTED, `hot` has a static chain. With -DLOST, a second thread calls it, after a signal
 * handler has switched fibers in the middle of a hook. With -DPAUSES, the level is off for half
 * of the time, in which there are no calls. */
#define _GNU_SOURCE
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <tracefit.h>
#include <ucontext.h>
#include <unistd.h>

static volatile double sink, half = 0.5;

#define DEFINE_HOT(factor)                                                                         \
    __attribute__((noinline)) double hot(double x)                                                 \
    {                                                                                              \
        for (int i = 0; i < 256; i++)                                                              \
            x = x * (factor) + 1;                                                                  \
        return x;                                                                                  \
    }

#ifndef NESTED
DEFINE_HOT(half)
#endif

/* The most that any thread has slept, which is tracefit's. */
static long wakeups(void)
{
    glob_t found;
    long most = 0;
    if (glob("/proc/self/task/*/status", 0, NULL, &found) != 0)
        exit(2);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "r");
        for (char line[256]; file && fgets(line, sizeof line, file);)
            if (strstr(line, "voluntary_ctxt_switches:") == line)
                most = MAX(most, strtol(strchr(line, ':') + 1, NULL, 10));
        if (file)
            fclose(file);
    }
    globfree(&found);
    return most;
}

static long cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void work(void)
{
#ifdef NESTED
    double factor = half;
    DEFINE_HOT(factor)
#endif
    long calls = 0, ns = 0;
    for (long first = wakeups(); ns < 300000000 || wakeups() < first + 60; calls += 20000) {
        for (int round = 0; round < 20; round++) {
            long start = cpu_ns();
            for (int i = 0; i < 1000; i++)
                sink = hot(sink);
            ns += cpu_ns() - start;
#ifdef PAUSES
            tracefit_set_level(TRACEFIT_OFF);
            for (long end = 2 * cpu_ns() - start; cpu_ns() < end;)
                continue;
            tracefit_set_level(TRACEFIT_FULL);
#endif
        }
    }
    printf("%ld %ld\n", calls, ns);
}

#ifdef LOST
static volatile sig_atomic_t switches;

static void switch_to_itself(int signal)
{
    ucontext_t context;
    (void)signal;
    swapcontext(&context, &context);
    switches++;
}

static void *work_when_lost(void *unused)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    signal(SIGUSR1, switch_to_itself);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        exit(2);
    timer_settime(timer, 0, &(struct itimerspec){{0, 200000}, {0, 200000}}, NULL);
    while (switches < 200) {
        tracefit_begin("busy");
        tracefit_end("busy");
    }
    timer_delete(timer);
    work();
    return unused;
}
#endif

int main(void)
{
    work();
#ifdef LOST
    pthread_t thread;
    pthread_create(&thread, NULL, work_when_lost, NULL);
    pthread_join(thread, NULL);
#endif
    return 0;
}
