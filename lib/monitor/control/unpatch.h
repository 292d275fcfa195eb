/* Decides when to unpatch the functions while the detail level is `off`. Patching happens at once,
 * in the hook that needs it; unpatching waits until it is likely to pay. Both of these may run on
 * the monitor thread. */
#ifndef TF_MONITOR_CONTROL_UNPATCH_H
#define TF_MONITOR_CONTROL_UNPATCH_H

#include <stdint.h>

/* Unpatches now, unless some thread records functions. */
void tf_unpatch_if_off(void);

/* Unpatches if none has recorded functions for a while. Returns when to call it again, in ns. */
uint64_t tf_unpatch_step(void);

#endif
