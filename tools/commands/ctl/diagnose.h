/* Prints why a running job makes no progress, from a snapshot of it. */
#ifndef TF_CTL_DIAGNOSE_H
#define TF_CTL_DIAGNOSE_H

#include <sys/types.h>

/* If the process has only just come to a halt, gives it a second or two to go on or be stuck. */
void tf_await_standstill(pid_t pid);

/* Both return the exit status. The second is for TRACEFIT_HANG_TIMEOUT: if the job is not stuck, it
 * prints nothing and removes the snapshot. */
int tf_print_diagnosis(const char *snapshot);
int tf_print_timeout(const char *snapshot);

#endif
