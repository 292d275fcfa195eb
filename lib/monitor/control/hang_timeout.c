#include "monitor/control/hang_timeout.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/proc_file.h"
#include "base/system.h"
#include "monitor/control/actions.h"
#include "monitor/control/protocol.h"
#include "monitor/control/snapshot.h"
#include "monitor/progress/progress.h"
#include "process/self.h"
#include "process/warnings.h"
#include "settings/text.h"

/* The monitor thread has no standard error of its own. */
static struct tf_descriptor messages;

/* The latest such snapshot that this rank knows of, and since when. */
static uint64_t number, known_since;
static uint64_t next_check;

/* Or whoever reads standard error would wait for a child that has closed its own. */
static void close_in_child(void)
{
    tf_descriptor_close(&messages);
}

void tf_hang_timeout_start(void)
{
    tf_descriptor_hold(&messages, TF_SYSCALL(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    pthread_atfork(NULL, NULL, close_in_child);
}

static void learn_of(uint64_t latest)
{
    if (latest > number) {
        number = latest;
        known_since = tf_monotonic_ns();
    }
}

static bool stands(uint64_t which)
{
    char name[TF_SNAPSHOT_NAME_SIZE], path[TF_PATH_SIZE];
    TF_PRINT_INTO(name, TF_HANG_PREFIX "%lu", which);
    return tf_snapshot_path(name, path) && TF_SYSCALL(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

static bool is_due(uint64_t stuck_ns, uint64_t timeout_ns)
{
    uint64_t age = tf_monotonic_ns() - known_since;
    return !number || (stands(number) ? age > stuck_ns : age / number >= timeout_ns);
}

void tf_hang_timeout_check(void)
{
    char name[TF_SNAPSHOT_NAME_SIZE];
    tf_snapshot_last_request(name);
    if (tf_starts_with(name, TF_HANG_PREFIX))
        learn_of(tf_number_after(name, TF_HANG_PREFIX, 10));

    uint64_t timeout_ns = tf_settings()->hang_timeout_ns, stuck_ns = tf_stuck_ns();
    if (stuck_ns < timeout_ns || tf_monotonic_ns() < next_check)
        return;
    next_check = tf_monotonic_ns() + timeout_ns / 4;
    if (!is_due(stuck_ns, timeout_ns))
        return;
    TF_PRINT_INTO(name, TF_HANG_PREFIX "%lu", number + 1);
    int error = tf_actions_diagnose(name, tf_descriptor_is_open(&messages) ? messages.number : -1);
    if (error != EBUSY)
        learn_of(number + 1);
    if (error && error != EBUSY && error != EEXIST)
        tf_warn_in_summary("TRACEFIT_HANG_TIMEOUT ran out, but no snapshot could be taken");
}
