/* Runs the tracefit tool beside the program, which must not notice: it gets no SIGCHLD, its wait()
 * finds no such child, and none of its memory is made copy-on-write. One runs at a time, and one
 * thread at a time calls these. They make system calls only. */
#ifndef TF_MONITOR_CONTROL_HELPER_H
#define TF_MONITOR_CONTROL_HELPER_H

#include <stdbool.h>
#include <stdint.h>

enum { TF_HELPER_NOT_FOUND = 127, TF_HELPER_STUCK = -1 };

/* Notes the directory in which the process starts: the tool and the script run there. */
void tf_helper_prepare(void);

/* Starts `tracefit ctl` with `words` and then `more`, which may be null; both end in a null.
 * Returns 0 or an errno. */
int tf_helper_start(const char *const *words, char *const *more);

/* Waits for it until `deadline_ns` of the monotonic clock. Returns its exit status, 0 if none
 * runs, or TF_HELPER_STUCK. */
int tf_helper_join(uint64_t deadline_ns);

#endif
