#include "monitor/control/actions.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "monitor/control/protocol.h"
#include "monitor/control/reload.h"
#include "monitor/control/snapshot.h"
#include "monitor/control/subprocess.h"
#include "monitor/monitor.h"
#include "process/self.h"
#include "process/warnings.h"
#include "record/selective/detail.h"
#include "record/selective/rules.h"

#define POLL_NS 2000000U

/* What gathering and converting a snapshot may take, on top of the script's own limit. */
#define CONVERSION_NS (600 * TF_SECOND)
#define OTHER_RANKS_NS (4 * TF_GATHER_TIMEOUT_S * TF_SECOND)

#define LABEL_SIZE 48U
#define MAX_LABELS 64U
#define HANG_LABEL "TRACEFIT_HANG_TIMEOUT"

/* The thread that takes actions. Others that reach a limit wait for it, for as long as it takes. */
static const void *owner;
static bool finishing, paused;

static uint64_t tool_deadline;
static char tool_label[LABEL_SIZE];

static uint64_t after(uint64_t time, uint64_t delay)
{
    return delay > UINT64_MAX - time ? UINT64_MAX : time + delay;
}

static bool is_recording(void)
{
    return !TF_ACQUIRE(finishing) && TF_ACQUIRE(tf_process.recording);
}

static bool lock_actions(void)
{
    for (const void *nobody = NULL; !TF_SWAP_IF(owner, nobody, &tf_self); nobody = NULL) {
        /* A signal handler may have reached a limit while its thread takes actions. */
        if (nobody == &tf_self || !is_recording())
            return false;
        tf_sleep_ns(POLL_NS);
    }
    return true;
}

static void unlock_actions(void)
{
    TF_RELEASE(owner, NULL);
}

static void report(const char *label, const char *what, int error, bool print)
{
    char line[256];
    const char *kind = !label[0]                        ? "tracefit_snapshot"
                       : strcmp(label, HANG_LABEL) == 0 ? ""
                                                        : "the rule for ";
    TF_PRINT_INTO(line, "%s%s: %s%s%s", kind, label, what, error ? ": " : "",
                  error ? strerror(error) : "");
    if (print)
        tf_say_text(line);
    tf_warn_in_summary(line);
}

/* The tool has printed the details, if it ran. */
static bool wait_for_tool(void)
{
    int status = tf_subprocess_wait(tool_deadline);
    if (status == TF_SUBPROCESS_NOT_FOUND)
        report(tool_label,
               "the tracefit tool could not be started; run tracefit recover on the snapshot", 0,
               true);
    else if (status == TF_SUBPROCESS_STUCK)
        report(tool_label, "gave up waiting for its snapshot", 0, true);
    else if (status)
        report(tool_label,
               status == TF_SCRIPT_FAILED      ? "its script failed"
               : status == TF_SCRIPT_TIMED_OUT ? "its script took too long and was ended"
                                               : "its snapshot could not be converted",
               0, false);
    return !status;
}

static bool start_tool(const char *label, const char *directory, uint64_t images, bool ask,
                       const struct tf_rule *rule)
{
    uint64_t timeout_ns = rule && rule->script ? rule->script_timeout_ns : 0;
    char count[24], timeout[24];
    TF_PRINT_INTO(count, "%lu", images);
    TF_PRINT_INTO(timeout, "%lu", timeout_ns);
    const char *arguments[] = {"tracefit",           "ctl",   TF_FOLLOW_UP, "--", directory, count,
                               ask ? "ask" : "wait", timeout, NULL};
    int error = tf_subprocess_start(arguments, rule ? rule->script : NULL,
                                    tf_stderr_is_for_messages() ? STDERR_FILENO : -1);
    if (error)
        report(label, "cannot start a process", error, true);
    tool_deadline = after(tf_monotonic_ns() + CONVERSION_NS, timeout_ns);
    TF_PRINT_INTO(tool_label, "%s", label);
    return !error;
}

/* The pattern as part of a file name, and the rule's first rank unless that is 0. */
static void make_label(const struct tf_rule *rule, char label[LABEL_SIZE])
{
    struct tf_strbuf text = tf_strbuf_in(label, LABEL_SIZE - 16);
    for (const char *c = rule->pattern; *c; c++) {
        bool plain = (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z') || tf_is_digit(*c);
        tf_strbuf_add(&text, plain ? (char[]){*c, '\0'} : "_");
    }
    text.size = LABEL_SIZE;
    if (tf_rule_first_rank(rule))
        tf_strbuf_printf(&text, "-rank%lu", tf_rule_first_rank(rule));
}

/* All ranks count alike, and so agree on a snapshot's name without communicating. */
static uint64_t next_number(const char *label)
{
    static struct {
        char label[LABEL_SIZE];
        uint64_t count;
    } counts[MAX_LABELS];
    size_t i = 0;
    while (i + 1 < MAX_LABELS && counts[i].count && strcmp(counts[i].label, label) != 0)
        i++;
    TF_PRINT_INTO(counts[i].label, "%s", label);
    return ++counts[i].count;
}

static uint64_t ranks_covered(const struct tf_rule *rule, uint32_t ranks)
{
    uint64_t count = 0;
    for (uint32_t rank = 0; rank < ranks; rank++)
        count += tf_rule_covers(rule, rank, TF_ANY);
    return count;
}

static void wait_for_first_rank(char directory[TF_PATH_SIZE], const struct tf_rule *rule)
{
    struct tf_strbuf text = {directory, strlen(directory), TF_PATH_SIZE, false};
    tf_strbuf_add(&text, "/" TF_SNAPSHOT_DONE);
    uint64_t deadline = after(tf_monotonic_ns() + OTHER_RANKS_NS, rule->script_timeout_ns);
    for (uint64_t delay = POLL_NS; TF_SYSCALL(SYS_faccessat, AT_FDCWD, directory, F_OK) != 0 &&
                                   tf_monotonic_ns() < deadline && is_recording();) {
        tf_sleep_ns(delay);
        delay += delay < TF_SECOND ? delay / 8 : 0;
    }
}

/* All ranks that the rule covers write into one snapshot, and the first of them sees to the rest.
 * The program waits for the script only if it is to read what that writes, or to pause anyway. */
static void snapshot_and_script(const struct tf_rule *rule, const char *label)
{
    static char directory[TF_PATH_SIZE];
    const struct tf_header *header = tf_buffer.header;
    uint64_t images = header->ranks && rule->snapshot ? ranks_covered(rule, header->ranks) : 1;
    bool leads = images <= 1 || header->rank == tf_rule_first_rank(rule);
    bool waits = rule->reload || rule->pause_ns;
    directory[0] = '\0';
    if (rule->snapshot) {
        char name[TF_SNAPSHOT_NAME_SIZE];
        TF_PRINT_INTO(name, TF_SNAPSHOT_PREFIX "%s-%lu", label, next_number(label));
        int error = tf_snapshot_save(name);
        if (error || !tf_snapshot_path(name, directory)) {
            report(label, "cannot write its snapshot", error, true);
            return;
        }
    }
    if (leads) {
        wait_for_tool();
        if (start_tool(label, directory, images, false, rule) && waits)
            wait_for_tool();
    } else if (waits && rule->script) {
        wait_for_first_rank(directory, rule);
    }
}

static void announce_pause(const char *label)
{
    char line[256], command[64];
    uint32_t pid = tf_buffer.header->pid;
    if (tf_settings()->control)
        TF_PRINT_INTO(command, "tracefit ctl %u resume", pid);
    else
        TF_PRINT_INTO(command, "kill -%u %u", (unsigned)tf_reload_signal(), pid);
    TF_PRINT_INTO(line, "paused by the rule for %s; to go on: %s", label, command);
    tf_say_text(line);
}

static void pause_thread(const struct tf_rule *rule, const char *label, uint32_t resumes_before)
{
    bool endless = rule->pause_ns == TF_ENDLESS;
    if (endless && !tf_reload_signal() && !(tf_settings()->control && tf_monitor_runs())) {
        report(label, "it does not pause, as neither a signal nor tracefit ctl could end that", 0,
               true);
        return;
    }
    TF_STORE(paused, true);
    if (endless && TF_ACQUIRE(tf_resumes) == resumes_before)
        announce_pause(label);
    uint64_t deadline = after(tf_monotonic_ns(), rule->pause_ns);
    for (uint64_t now; TF_ACQUIRE(tf_resumes) == resumes_before && is_recording() &&
                       (now = tf_monotonic_ns()) < deadline;)
        tf_sleep_ns(MIN(deadline - now, 5 * POLL_NS));
    TF_STORE(paused, false);
}

void tf_actions_take(void *argument)
{
    const struct tf_due *due = argument;
    const struct tf_rule *rule = due->rule;
    if (lock_actions()) {
        /* Now, so that a resume also ends a pause that is about to begin. */
        uint32_t resumes_before = TF_ACQUIRE(tf_resumes);
        char label[LABEL_SIZE];
        make_label(rule, label);
        if ((rule->snapshot || rule->script) && is_recording())
            snapshot_and_script(rule, label);
        if (rule->pause_ns)
            pause_thread(rule, label, resumes_before);
        if (rule->reload && is_recording())
            tf_reload_and_wait();
        unlock_actions();
    }
    if (due->is_last && rule->then != TF_NO_DETAIL)
        tf_detail_set_base(rule->then);
}

int tf_actions_snapshot(char directory[TF_PATH_SIZE])
{
    if (tf_thread_is_nested() || !is_recording() || !lock_actions())
        return EBUSY;
    static uint64_t number;
    char name[TF_SNAPSHOT_NAME_SIZE];
    int error = tf_snapshot_claim();
    /* Whoever makes the directory has the number: `tracefit ctl` may be taking snapshots too. */
    for (bool taken = !error; taken; taken = error == EEXIST) {
        TF_PRINT_INTO(name, TF_SNAPSHOT_PREFIX "%lu", ++number);
        error = tf_snapshot_path(name, directory)
                    ? (int)-TF_SYSCALL(SYS_mkdirat, AT_FDCWD, directory, 0777)
                    : ENAMETOOLONG;
    }
    if (!error)
        error = tf_snapshot_save(name);
    if (error) {
        report("", "cannot write it", error, true);
    } else {
        uint32_t ranks = tf_settings()->control ? tf_buffer.header->ranks : 0;
        wait_for_tool();
        if (!start_tool("", directory, ranks ? ranks : 1, ranks > 1, NULL) || !wait_for_tool())
            error = EIO;
    }
    unlock_actions();
    return error;
}

static int start_diagnosis(const char *name, int messages)
{
    static char directory[TF_PATH_SIZE];
    int error = tf_snapshot_claim();
    if (!error)
        error = tf_snapshot_path(name, directory)
                    ? (int)-TF_SYSCALL(SYS_mkdirat, AT_FDCWD, directory, 0777)
                    : ENAMETOOLONG;
    if (!error)
        error = tf_snapshot_save(name);
    if (error)
        return error;
    char images[24];
    TF_PRINT_INTO(images, "%u", MAX(tf_buffer.header->ranks, 1U));
    const char *arguments[] = {"tracefit", "ctl", TF_TIMED_OUT, "--", directory, images, NULL};
    wait_for_tool();
    tool_deadline = tf_monotonic_ns() + CONVERSION_NS;
    TF_PRINT_INTO(tool_label, "%s", HANG_LABEL);
    return tf_subprocess_start(arguments, NULL, messages);
}

int tf_actions_diagnose(const char *name, int messages)
{
    const void *nobody = NULL;
    if (!is_recording() || !TF_SWAP_IF(owner, nobody, &tf_self))
        return EBUSY;
    int error = tf_subprocess_runs() ? EBUSY : start_diagnosis(name, messages);
    unlock_actions();
    return error;
}

bool tf_actions_are_paused(void)
{
    return TF_LOAD(paused);
}

void tf_actions_finish(void)
{
    TF_RELEASE(finishing, true);
    if (lock_actions()) {
        wait_for_tool();
        unlock_actions();
    }
}
