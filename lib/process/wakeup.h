/* The futex that the monitor thread sleeps on. It lies below the hooks, so that they can end that
 * sleep without calling up into lib/monitor. */
#ifndef TF_PROCESS_WAKEUP_H
#define TF_PROCESS_WAKEUP_H

#include <stdbool.h>
#include <stdint.h>

/* Ends the current or the next tf_wakeup_wait. Async-signal-safe. */
void tf_wakeup_post(void);

/* Sleeps until `deadline_ns` of the monotonic clock at most; UINT64_MAX is never. Returns whether a
 * wake-up was posted since the last call. For one thread only. */
bool tf_wakeup_wait(uint64_t deadline_ns);

#endif
