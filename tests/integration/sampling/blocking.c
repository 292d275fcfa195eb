/* Does what a sampler's signals would disturb, and exits with 1 if anything was. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../programs/spinning/spin.h"

static volatile sig_atomic_t profile_signals;

static void expect(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static void count(int signal)
{
    (void)signal;
    profile_signals++;
}

/* None of these calls is restarted after a handler, and the read would come back short. */
FUNCTION void block_briefly(int epoll, int zeros, const sigset_t *none, const sigset_t *all)
{
    static char buffer[1 << 16];
    struct timespec moment = {0, 1000};
    struct epoll_event event;
    for (int i = 0; i < 20000; i++)
        __asm__ volatile("");
    expect(ppoll(NULL, 0, &moment, none) == 0, "ppoll");
    expect(nanosleep(&moment, NULL) == 0, "nanosleep");
    expect(pselect(0, NULL, NULL, NULL, &moment, none) == 0, "pselect");
    expect(epoll_pwait(epoll, &event, 1, 0, none) == 0, "epoll_pwait");
    expect(sigtimedwait(all, NULL, &moment) < 0 && errno == EAGAIN, "sigtimedwait");
    expect(read(zeros, buffer, sizeof buffer) == sizeof buffer, "read");
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        spin(10);
        return 0;
    }
    struct itimerval often = {{0, 1000}, {0, 1000}}, never = {{0, 0}, {0, 0}};
    signal(SIGPROF, count);
    setitimer(ITIMER_PROF, &often, NULL);
    spin(50);
    setitimer(ITIMER_PROF, &never, NULL);
    expect(profile_signals > 0, "SIGPROF");
    int profiled = profile_signals;

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int epoll = epoll_create1(0), zeros = open("/dev/zero", O_RDONLY);
    for (long end = thread_cpu_us() + 250000; thread_cpu_us() < end;)
        block_briefly(epoll, zeros, &none, &all);
    expect(profile_signals == profiled, "a SIGPROF that is not the program's");

    for (int i = 0, status = 1; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            spin(3);
            execle(argv[0], argv[0], "child", NULL, (char *[]){NULL});
            _exit(1);
        }
        expect(waitpid(child, &status, 0) == child && status == 0, "child");
    }
    return 0;
}
