#include "monitor/control/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mask.h"
#include "base/strbuf.h"
#include "monitor/control/reload.h"
#include "process/module.h"
#include "settings/settings.h"

#define STACK_SIZE ((size_t)64 << 10)
#define MAX_ARGUMENTS 1024U
#define MAX_VARIABLES 16384U

/* For what runs in a child that shares our memory, of which the sanitisers know nothing. */
#define NO_SANITIZE __attribute__((no_sanitize("address", "thread", "undefined")))

/* Only the pages that are used take memory. */
static _Alignas(64) char stacks[2][STACK_SIZE];
static char start_directory[TF_PATH_SIZE], tool_path[TF_PATH_SIZE];
static const char *argv[MAX_ARGUMENTS + 1], *envp[MAX_VARIABLES + 1];
static bool started; /* the tool has a copy of what argv points to, or never will */
static int child, childs_messages;

void tf_subprocess_prepare(void)
{
    if (!getcwd(start_directory, sizeof start_directory))
        start_directory[0] = '\0';
}

/* Sets `tool_path`. */
static bool exists_beside_library(const char *relative)
{
    const struct tf_loaded *self = tf_loaded_at((uintptr_t)tf_subprocess_prepare);
    TF_PRINT_INTO(tool_path, "%s", self ? self->path : "");
    const char *slash = strrchr(tool_path, '/');
    if (!slash)
        return false;
    struct tf_strbuf text = {tool_path, (size_t)(slash + 1 - tool_path), sizeof tool_path, false};
    tf_strbuf_add(&text, relative);
    return TF_SYSCALL(SYS_faccessat, AT_FDCWD, tool_path, F_OK) == 0;
}

/* A build tree, an installation that may have been moved, or the place that it was made for. */
static const char *find_tool(void)
{
    bool is_near = (exists_beside_library("../tools/launch/includes.txt") &&
                    exists_beside_library("../tools/tracefit")) ||
                   exists_beside_library("../bin/tracefit") ||
                   exists_beside_library("../../bin/tracefit");
    return is_near ? tool_path : TF_TOOL;
}

/* A script is not to be traced, least of all into the job's own output. */
static void build_envp(void)
{
    static char config[TF_PATH_SIZE + 32];
    size_t count = 0;
    if (tf_reload_path()[0]) {
        TF_PRINT_INTO(config, "TRACEFIT_CONFIG=%s", tf_reload_path());
        envp[count++] = config;
    }
    for (char **entry = __environ; entry && *entry && count < MAX_VARIABLES; entry++)
        if (!tf_starts_with(*entry, "LD_PRELOAD=") && !tf_starts_with(*entry, "TRACEFIT_"))
            envp[count++] = *entry;
    envp[count] = NULL;
}

static bool build_argv(const char *const *arguments, char *const *more)
{
    size_t count = 0;
    while (*arguments)
        argv[count++] = *arguments++;
    while (more && *more && count < MAX_ARGUMENTS)
        argv[count++] = *more++;
    argv[count] = NULL;
    return !more || !*more;
}

NO_SANITIZE static void close_from(unsigned first)
{
#ifdef SYS_close_range
    if (TF_SYSCALL(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    struct rlimit limit = {0, 0};
    TF_SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, &limit);
    for (rlim_t file = first; file < limit.rlim_cur && file < 1U << 20; file++)
        TF_SYSCALL(SYS_close, file);
}

/* The program's input and output are its own: the tool gets standard error only. */
NO_SANITIZE static void set_up_descriptors(void)
{
    if (childs_messages > STDERR_FILENO)
        TF_SYSCALL(SYS_dup3, childs_messages, STDERR_FILENO, 0);
    close_from(STDERR_FILENO + 1);
    TF_SYSCALL(SYS_close, STDIN_FILENO);
    TF_SYSCALL(SYS_close, STDOUT_FILENO);
    if (childs_messages < 0)
        TF_SYSCALL(SYS_close, STDERR_FILENO);
    long file;
    do
        file = TF_SYSCALL(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    while (file >= 0 && file <= STDERR_FILENO);
    TF_SYSCALL(SYS_close, file);
    TF_SYSCALL(SYS_dup3, STDERR_FILENO, STDOUT_FILENO, 0);
}

/* Signals stay blocked, since the program's handlers must not run here. The tool unblocks them. */
NO_SANITIZE static int exec_tool(void *path)
{
    TF_SYSCALL(SYS_execve, path, argv, envp);
    return TF_SUBPROCESS_NOT_FOUND;
}

NO_SANITIZE static int run_intermediate(void *path)
{
    static const uint64_t default_action[4];
    TF_SYSCALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    TF_SYSCALL(SYS_prctl, PR_SET_NAME, "tracefit");
    TF_SYSCALL(SYS_rt_sigaction, SIGCHLD, default_action, 0, sizeof(uint64_t));
    TF_SYSCALL(SYS_chdir, start_directory);
    set_up_descriptors();
    int tool = clone(exec_tool, stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, path);
    TF_RELEASE(started, true);
    close_from(0);
    int status = 0;
    if (tool < 0 || TF_SYSCALL(SYS_wait4, tool, &status, 0, 0) < 0)
        return TF_SUBPROCESS_NOT_FOUND;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int tf_subprocess_start(const char *const *arguments, char *const *more, int messages)
{
    childs_messages = messages;
    if (!build_argv(arguments, more))
        return E2BIG;
    build_envp();
    started = false;
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    int made = clone(run_intermediate, stacks[0] + STACK_SIZE, CLONE_VM, (void *)find_tool());
    int error = made < 0 ? errno : 0;
    for (unsigned rounds = 0; !error && !TF_ACQUIRE(started) && tf_wait_a_little(&rounds);) {
    }
    tf_mask(SIG_SETMASK, mask);
    child = error ? 0 : made;
    return error;
}

bool tf_subprocess_runs(void)
{
    siginfo_t ended = {0};
    return child &&
           TF_SYSCALL(SYS_waitid, P_PID, child, &ended, __WCLONE | WEXITED | WNOHANG | WNOWAIT,
                      0) == 0 &&
           !ended.si_pid;
}

int tf_subprocess_wait(uint64_t deadline_ns)
{
    int status = 0;
    bool stuck = false;
    while (child && TF_SYSCALL(SYS_wait4, child, &status, __WCLONE | WNOHANG, 0) == 0) {
        if (!stuck && (stuck = tf_monotonic_ns() > deadline_ns))
            TF_SYSCALL(SYS_kill, child, SIGKILL);
        tf_sleep_ns(TF_MILLISECOND);
    }
    child = 0;
    /* It is also killed when the thread that started it ends. The tool then goes on alone. */
    return stuck ? TF_SUBPROCESS_STUCK : WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}
