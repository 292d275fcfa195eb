/* Runs the tracefit tool beside the program, which must not notice: it gets no SIGCHLD, its wait()
 * finds no such child, and none of its memory is made copy-on-write.
 *
 * fork and posix_spawn cannot promise that. A child of clone can end without a signal, but exec
 * turns it into an ordinary one. So an intermediate process stands between the program and the
 * tool: it shares our memory, never calls exec, and only waits.
 *
 * One tool runs at a time, and one thread at a time calls these. They make system calls only. */
#ifndef TF_MONITOR_CONTROL_SUBPROCESS_H
#define TF_MONITOR_CONTROL_SUBPROCESS_H

#include <stdbool.h>
#include <stdint.h>

enum { TF_SUBPROCESS_NOT_FOUND = 127, TF_SUBPROCESS_STUCK = -1 };

/* Notes the directory in which the process starts: the tool and the script run there. */
void tf_subprocess_prepare(void);

/* Starts the tool with the argv `arguments` and then `more`, which may be null; both end in a null.
 * It prints to the descriptor `messages`, or with -1 nowhere. Returns 0 or an errno. */
int tf_subprocess_start(const char *const *arguments, char *const *more, int messages);

bool tf_subprocess_runs(void);

/* Waits for it until `deadline_ns` of the monotonic clock. Returns its exit status, 0 if none
 * runs, or TF_SUBPROCESS_STUCK. */
int tf_subprocess_wait(uint64_t deadline_ns);

#endif
