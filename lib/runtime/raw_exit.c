#include "runtime/raw_exit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mask.h"
#include "base/proc_file.h"
#include "base/segment.h"
#include "monitor/monitor.h"
#include "process/self.h"
#include "process/warnings.h"
#include "runtime/coverage.h"
#include "runtime/crash/dump.h"

#define PERIOD_NS 200000000U
#define CAUSE "ended by a raw exit"

void tf_finish_abruptly(const char *words, int status)
{
    if (!tf_is_traced_process())
        return;
    tf_wait_for_exiting_thread();
    /* The process would be gone by the time that another signal came. */
    tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    if (!tf_flush_is_claimed() && !tf_recorded_anything())
        tf_coverage_explain_empty();
    else if (!tf_flush_is_claimed() && tf_unsampled_children())
        tf_say_text(tf_unsampled_children());
    tf_dump_final(words, TF_CAUSE_EXIT, status);
}

static bool is_written_in_go(void)
{
    enum { GO_BUILD_ID = 4 };
    struct dl_phdr_info program;
    size_t size;
    return tf_object_at(getauxval(AT_PHDR), &program) &&
           tf_object_note(&program, "Go", GO_BUILD_ID, &size);
}

bool tf_raw_exit_start(const struct tf_settings *settings)
{
    if (!settings->persist[0] && is_written_in_go())
        tf_warn("Go ends a program by a raw exit, which leaves no trace; set TRACEFIT_PERSIST and "
                "run 'tracefit recover' afterwards, or end with C.exit");
    return true;
}

/* Besides the first and the monitor thread. The first stays listed when it has ended. */
static bool has_other_threads(void)
{
    enum { LINKS = 4 }; /* ".", "..", the first thread and the monitor thread */
    struct stat threads;
    return stat("/proc/self/task", &threads) != 0 || threads.st_nlink > LINKS;
}

/* The kernel drops a thread's working directory as it ends, and /proc/self is the first's. */
static bool first_thread_has_ended(void)
{
    char directory;
    return readlink("/proc/self/cwd", &directory, 1) < 0 && errno == ENOENT;
}

/* exit_code is the last field of /proc/self/stat. */
static int status_of_first_thread(void)
{
    char text[1024] = "";
    tf_proc_read("/proc/self/stat", text, sizeof text);
    const char *last = strrchr(text, ' ');
    return last ? WEXITSTATUS((int)strtol(last, NULL, 10)) : 0;
}

uint64_t tf_raw_exit_task(void)
{
    if (!first_thread_has_ended() || has_other_threads())
        return PERIOD_NS;
    int status = status_of_first_thread();
    /* libc calls exit when the last thread that it counts has ended. */
    if (tf_monitor_is_known_to_libc() && !status) {
        tf_monitor_stop(0);
        return 0;
    }
    tf_finish_abruptly(CAUSE, status);
    TF_SYSCALL(SYS_exit_group, status);
    return 0;
}

static bool is_only_thread(void)
{
    return tf_is_traced_process() && tf_tid() == TF_SYSCALL(SYS_getpid) && tf_monitor_runs() &&
           !has_other_threads();
}

long tf_raw_exit_prepare(long number, int status)
{
    if (number == SYS_exit && !is_only_thread())
        return number;
    tf_finish_abruptly(CAUSE, status);
    return SYS_exit_group;
}
