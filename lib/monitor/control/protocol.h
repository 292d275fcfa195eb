/* How a traced process and `tracefit ctl` talk. Both are of one release.
 *
 * The process listens on an abstract Unix socket, which leaves no file. Each side checks the
 * other's credentials. A request is one line. The reply is lines of fields separated by tabs, in
 * which a backslash, tab or newline is written \\, \t or \n. Its last line is "ok", "errno" and a
 * number, or "error" and a reason.
 *
 *   status          NAME VALUE, for several names
 *   backtrace       "thread" NUMBER TID NAME LEVEL, and then for each call from the innermost
 *                   "call" NS NAME, or "call" NS "" MODULE BUILD-ID ADDRESS-IN-FILE
 *   claim           makes the output directory, and answers as `status`
 *   snapshot NAME   writes OUTPUT/NAME/rank-N.image
 *   level LEVEL, reload, resume
 *
 * To reach all ranks of a job on any host, the tool makes OUTPUT/TF_REQUEST_LINK a symbolic link
 * to NAME. Every rank polls it, also when it ends, and takes it as `snapshot NAME`. */
#ifndef TF_MONITOR_CONTROL_PROTOCOL_H
#define TF_MONITOR_CONTROL_PROTOCOL_H

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/strbuf.h"

#define TF_REQUEST_SIZE 256
#define TF_REQUEST_LINK ".tracefit-request"
#define TF_SNAPSHOT_PREFIX "snapshot-"
#define TF_HANG_PREFIX TF_SNAPSHOT_PREFIX "hang-"
#define TF_SNAPSHOT_NAME_SIZE 96

/* In a snapshot of several ranks: it is converted, and its script has ended. */
#define TF_SNAPSHOT_DONE ".done"

/* In a snapshot that still has images: the job is past its last chance to add one. */
#define TF_SNAPSHOT_LAST_CALL ".last-call"

/* How long a snapshot waits for one more rank; and after that mark, for one that has just begun. */
#define TF_GATHER_TIMEOUT_S 15
#define TF_LAST_CALL_TIMEOUT_S 1

/* The process starts the tool for what is too heavy for it:
 *
 *   tracefit ctl --follow-up -- SNAPSHOT|"" IMAGES ask|wait TIMEOUT-NS [SCRIPT ARGUMENTS...]
 *
 * That waits for so many images, converts them, and runs the script. It exits with 0, or: */
#define TF_FOLLOW_UP "--follow-up"
enum { TF_FOLLOW_UP_FAILED = 1, TF_SCRIPT_FAILED = 3, TF_SCRIPT_TIMED_OUT = 4 };

/* For TRACEFIT_HANG_TIMEOUT: `tracefit ctl --timed-out -- SNAPSHOT IMAGES` asks for the images,
 * and prints the diagnosis. If there is none, it removes the snapshot. */
#define TF_TIMED_OUT "--timed-out"

/* Containers may share the sockets' names but not the numbers of their processes. */
static inline socklen_t tf_control_address(uint64_t pid, struct sockaddr_un *address)
{
    struct stat space;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    struct tf_strbuf name = tf_strbuf_in(address->sun_path + 1, sizeof address->sun_path - 1);
    tf_strbuf_printf(&name, "tracefit.%lu.%lu", pid,
                     stat("/proc/self/ns/pid", &space) == 0 ? space.st_ino : 0);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + name.length);
}

#endif
