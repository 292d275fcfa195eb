/* Where a blocked thread is. The kernel tells that without waking it. */
#ifndef TF_MONITOR_STACKS_BLOCKED_H
#define TF_MONITOR_STACKS_BLOCKED_H

#include "monitor/stacks/frames.h"

/* At start-up, on the program's first thread. Asking about that thread then opens no file. */
void tf_blocked_init(void);

/* False if the thread runs or is ready to, or the kernel does not tell. The copy has up to 32 KiB,
 * and lasts until the next call. It is torn if the thread has woken meanwhile. */
bool tf_blocked_stack(uint32_t tid, struct tf_stack_copy *stack);

#endif
