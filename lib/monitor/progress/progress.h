/* Watches whether the process gets anywhere, and keeps that in the image: see image/waiting.h. */
#ifndef TF_MONITOR_PROGRESS_PROGRESS_H
#define TF_MONITOR_PROGRESS_PROGRESS_H

#include <stdint.h>

void tf_progress_watch_start(uint64_t timeout_ns);

/* For the monitor thread, several times a second. */
void tf_progress_look(void);

/* As of the last look: for how long no MPI call has begun or ended. 0 without MPI. */
uint64_t tf_quiet_ns(void);

/* For how long it has waited in MPI, or no thread has run. A process that computes is not stuck. */
uint64_t tf_stuck_ns(void);

#endif
