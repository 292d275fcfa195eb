/* Children of all kinds. */
#include "cases.h"

#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#ifdef WITH_REGIONS
#include <tracefit.h>
#else
#define tracefit_begin(name)
#define tracefit_end(name)
#endif

LEAF(work)
LEAF(childs_work)

UNTRACED static void await(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    printf("child %d\n", status);
    fflush(stdout);
}

TRACED void *be_child(void *unused)
{
    for (int i = 0; i < 100000; i++)
        childs_work();
    return unused;
}

TRACED pid_t split(void)
{
    if (strcmp(arguments[0], "fork") == 0)
        return fork();
    if (strcmp(arguments[0], "_Fork") == 0)
        return _Fork();
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

CASE(fork)
{
    work();
    for (int crashes = 0; crashes < 2; crashes++) {
        tracefit_begin("region");
        pid_t child = split();
        tracefit_end("region");
        if (child == 0) {
            be_child(NULL);
            if (strcmp(arguments[0], "fork") == 0)
                in_thread(be_child);
            if (crashes)
                raise(SIGTERM);
            exit(3);
        }
        await(child);
    }
    work();
}

TRACED void run_echo(void)
{
    childs_work();
    signal(SIGUSR1, SIG_DFL);
    execlp("echo", "echo", "vforked", NULL);
    _exit(127);
}

TRACED void handler(int number)
{
    (void)number;
}

CASE(helpers)
{
    on(SIGUSR1, handler, 0);
    // NOLINTBEGIN(clang-analyzer-*,bugprone-command-processor): as programs do
    pid_t child = vfork();
    if (child == 0)
        run_echo();
    await(child);
    if ((child = vfork()) == 0)
        _exit(1);
    await(child);
    CHECK(system("echo system") == 0);
    CHECK(pclose(popen("cat", "w")) == 0);
    // NOLINTEND(clang-analyzer-*,bugprone-command-processor)
    char *words[] = {"echo", "spawned", NULL};
    CHECK(posix_spawnp(&child, "echo", NULL, NULL, words, environ) == 0);
    await(child);
    if ((child = fork()) == 0) {
        execvp("echo", words);
        _exit(127);
    }
    await(child);
    raise(SIGUSR1);
    work();
}

static volatile pid_t forked = -1;

UNTRACED static void fork_now(int number)
{
    (void)number;
    forked = fork();
}

/* The loop is nearly all hooks, so most of the signals land in one. */
CASE(fork_in_hook)
{
    on(SIGALRM, fork_now, SA_RESTART);
    for (int round = 0; round < 60; round++) {
        struct itimerval soon = {.it_value = {0, 300}};
        forked = -1;
        setitimer(ITIMER_REAL, &soon, NULL);
        while (forked < 0)
            work();
        if (forked == 0) {
            be_child(NULL);
            _exit(0);
        }
        await(forked);
    }
}

UNTRACED static void *keep_working(void *started)
{
    for (;;) {
        work();
        __atomic_store_n((int *)started, 1, __ATOMIC_RELAXED);
    }
    return NULL;
}

CASE(threads_go_on)
{
    static int started[3];
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, keep_working, &started[i]);
        while (!__atomic_load_n(&started[i], __ATOMIC_RELAXED))
            usleep(100);
    }
}

CASE(compute)
{
    struct timespec time;
    do {
        for (int i = 0; i < 100000; i++)
            work();
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    } while (!time.tv_sec && time.tv_nsec < 200000000);
}
