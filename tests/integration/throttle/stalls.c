/* `lookup` is hot and short, but four of its calls stall: `asleep` in poll, or `running` in a loop.
 * Each phase lasts until tracefit's thread has run often enough, however busy the machine is.
 *
 * Further words: `nested` makes the loop call `helper`; `filtered` sets a seccomp filter that ends
 * the process at the system calls of sampling; `hangs` aborts during a fifth stall; `threads` adds
 * three threads that call `lookup`. It prints the calls, and whether it can open a perf event. */
#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define UNTRACED __attribute__((xray_never_instrument, no_instrument_function))
#else
#define UNTRACED __attribute__((no_instrument_function))
#endif

#define STALLS 4

static bool running, nested, hangs;
static _Atomic int phase; /* odd ones are stalls */
static _Atomic bool is_stalled;
static _Atomic long calls;
static int channel[2];
static clockid_t main_clock;
static char monitor[64];
static volatile double sink;

__attribute__((noinline)) static void helper(void)
{
    for (int i = 0; i < 20000; i++)
        sink = sink + 1;
}

__attribute__((noinline)) static double lookup(int stall, double x)
{
    if (stall) {
        char byte;
        is_stalled = true;
        for (long i = 1; running && phase == stall; i++)
            if (nested && i % 4000000 == 0)
                helper();
        /* A signal would end it with EINTR, whatever the handler's flags. */
        if (poll(&(struct pollfd){channel[0], POLLIN, 0}, 1, -1) != 1 ||
            read(channel[0], &byte, 1) != 1)
            exit(1);
    }
    for (int i = 0; i < 16; i++)
        x = x * 0.5 + 1;
    return x;
}

__attribute__((noinline)) static void step(int stall)
{
    double x = lookup(stall, sink);
    for (int i = 1; i < 20000; i++)
        x = lookup(0, x);
    sink = x;
    calls += 20000;
}

UNTRACED static char *read_file(const char *path)
{
    static char text[100];
    int file = open(path, O_RDONLY);
    memset(text, 0, sizeof text);
    if (file < 0 || read(file, text, sizeof text - 1) <= 0)
        exit(2);
    close(file);
    return text;
}

UNTRACED static void find_monitor(void)
{
    glob_t found;
    while (!*monitor && glob("/proc/self/task/*/comm", 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (strcmp(read_file(found.gl_pathv[i]), "tracefit\n") == 0)
                snprintf(monitor, sizeof monitor, "%.*sschedstat",
                         (int)strlen(found.gl_pathv[i]) - 4, found.gl_pathv[i]);
        globfree(&found);
    }
}

UNTRACED static long monitor_turns(void)
{
    return strtol(strrchr(read_file(monitor), ' '), NULL, 10);
}

UNTRACED static long milliseconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

UNTRACED static void *conduct(void *unused)
{
    for (; phase <= 2 * STALLS + hangs; phase++) {
        bool stalls = phase % 2;
        if (!stalls && phase && write(channel[1], "", 1) != 1)
            exit(2);
        while (stalls && !is_stalled)
            usleep(1000);
        is_stalled = false;
        clockid_t clock = stalls && !running ? CLOCK_MONOTONIC : main_clock;
        for (long turns = monitor_turns(), start = milliseconds(clock);
             monitor_turns() < turns + 12 || milliseconds(clock) < start + (stalls ? 60 : 25);)
            usleep(2000);
        if (phase > 2 * STALLS)
            abort();
    }
    return unused;
}

UNTRACED static void *call_lookup(void *unused)
{
    while (phase <= 2 * STALLS)
        step(0);
    return unused;
}

UNTRACED static void forbid_sampling(void)
{
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 2, 0),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 1, 0),
                                 BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                                 BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog program = {sizeof code / sizeof *code, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0)
        exit(2);
}

UNTRACED static bool can_sample(void)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .exclude_kernel = 1};
    return prctl(PR_GET_SECCOMP) == 0 && syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv)
{
    const char *words = argc > 1 ? argv[1] : "";
    running = strstr(words, "running");
    nested = strstr(words, "nested");
    hangs = strstr(words, "hangs");
    if (strstr(words, "filtered"))
        forbid_sampling();
    bool samples = can_sample();
    find_monitor();
    pthread_t threads[4];
    int count = strstr(words, "threads") ? 4 : 1;
    if (pipe(channel) != 0 || pthread_getcpuclockid(pthread_self(), &main_clock) != 0)
        return 2;
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, i ? call_lookup : conduct, NULL);
    for (int now; (now = phase) <= 2 * STALLS + hangs;)
        step(now % 2 ? now : 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%ld %d\n", (long)calls, samples);
    return 0;
}
