/* Interposes the calls that change or copy a whole process, where libc would leave out our part:
 * the monitor thread, or the handlers of fork. */
#include <errno.h>
#include <grp.h>
#include <sched.h>
#include <unistd.h>

#include "base/next.h"
#include "monitor/monitor.h"
#include "process/self.h"
#include "record/forks.h"

/* The kernel refuses some namespaces to a process with a second thread. */
#define NEEDS_TO_BE_ALONE(name, parameters, ...)                                                   \
    TF_NEXT(name);                                                                                 \
    TF_EXPORT int name parameters                                                                  \
    {                                                                                              \
        int saved = errno, result = tf_next_##name()(__VA_ARGS__);                                 \
        if (result == 0 || (errno != EINVAL && errno != EUSERS) || !tf_is_traced_process() ||      \
            !tf_monitor_end_thread())                                                              \
            return result;                                                                         \
        errno = saved;                                                                             \
        result = tf_next_##name()(__VA_ARGS__);                                                    \
        tf_monitor_restart_thread();                                                               \
        return result;                                                                             \
    }

NEEDS_TO_BE_ALONE(unshare, (int flags), flags)
NEEDS_TO_BE_ALONE(setns, (int file, int type), file, type)

/* The kernel keeps ids for each thread, and libc changes those of the threads that it counts. A
 * monitor thread from a second libc would keep the rights that the program has dropped, so it makes
 * way for a new one, which inherits the caller's. */
#define CHANGES_IDS(name, parameters, ...)                                                         \
    TF_NEXT(name);                                                                                 \
    TF_EXPORT int name parameters                                                                  \
    {                                                                                              \
        int result = tf_next_##name()(__VA_ARGS__);                                                \
        if (result == 0 && tf_is_traced_process() && !tf_monitor_is_known_to_libc() &&             \
            tf_monitor_end_thread())                                                               \
            tf_monitor_restart_thread();                                                           \
        return result;                                                                             \
    }

CHANGES_IDS(setuid, (uid_t user), user)
CHANGES_IDS(seteuid, (uid_t user), user)
CHANGES_IDS(setreuid, (uid_t real, uid_t effective), real, effective)
CHANGES_IDS(setresuid, (uid_t real, uid_t effective, uid_t saved), real, effective, saved)
CHANGES_IDS(setgid, (gid_t group), group)
CHANGES_IDS(setegid, (gid_t group), group)
CHANGES_IDS(setregid, (gid_t real, gid_t effective), real, effective)
CHANGES_IDS(setresgid, (gid_t real, gid_t effective, gid_t saved), real, effective, saved)
CHANGES_IDS(setgroups, (size_t count, const gid_t *groups), count, groups)

#if __GLIBC_PREREQ(2, 34)
TF_NEXT(_Fork);

TF_EXPORT pid_t _Fork(void)
{
    return tf_forks_call(tf_next__Fork());
}
#endif
