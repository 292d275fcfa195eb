/* While no thread records functions, their XRay sleds are unpatched, but for those with a rule.
 * Patching happens at once, in the hook that needs it; unpatching waits until it is likely to pay.
 * All of it may run on the monitor thread. */
#ifndef TF_MONITOR_CONTROL_UNPATCH_H
#define TF_MONITOR_CONTROL_UNPATCH_H

#include <stdbool.h>
#include <stdint.h>

/* Unpatches now, unless functions are needed. */
void tf_unpatch_sleep(void);

/* Patches now, if functions are needed. It has the type that tf_call_preserving takes. */
void tf_unpatch_wake(void *unused);

/* Unpatches if functions have not been needed for a while. Returns when to call it again, in ns. */
uint64_t tf_unpatch_step(void);

/* Whether this function's sleds are to be unpatched now. */
bool tf_unpatch_mutes(uintptr_t function);

/* Brings all sleds in line, after new ones were added or the rules have changed. */
void tf_unpatch_sync(void);

#endif
