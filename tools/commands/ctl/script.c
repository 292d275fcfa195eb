#include "commands/ctl/script.h"

#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/command.h"
#include "common/text.h"
#include "monitor/control/protocol.h"

#define SECOND 1000000000U

static uint64_t monotonic_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* In a process group of its own, with no signal blocked or ignored. */
static int start(char *const *words, pid_t *child)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawnp(child, words[0], NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* False if the time is up, or the job is being ended. */
static bool await(pid_t child, const sigset_t *signals, uint64_t timeout_ns, int *status)
{
    for (uint64_t begin = monotonic_ns(); waitpid(child, status, WNOHANG) == 0;) {
        uint64_t spent = monotonic_ns() - begin;
        if (spent >= timeout_ns)
            return false;
        struct timespec left = {
            0, (long)(timeout_ns - spent < SECOND ? timeout_ns - spent : SECOND - 1)};
        int number = sigtimedwait(signals, NULL, &left);
        if (number > 0 && number != SIGCHLD)
            return false;
    }
    return true;
}

int tf_run_script(char *const *words, uint64_t timeout_ns)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    pid_t child;
    int error = start(words, &child), status = 0;
    if (error) {
        tf_warn("cannot run the script %s: %s", words[0], strerror(error));
        return TF_SCRIPT_FAILED;
    }
    uint64_t begin = monotonic_ns();
    if (!await(child, &signals, timeout_ns, &status)) {
        kill(-child, SIGKILL);
        kill(child, SIGKILL);
        tf_warn("the script %s was ended after %s", words[0],
                tf_time((double)(monotonic_ns() - begin)).text);
        return TF_SCRIPT_TIMED_OUT;
    }
    if (WIFSIGNALED(status))
        tf_warn("the script %s died: %s", words[0], strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        tf_warn("the script %s failed with status %d", words[0], WEXITSTATUS(status));
    return status ? TF_SCRIPT_FAILED : 0;
}
