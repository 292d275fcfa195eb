/* Where a blocked thread is. The kernel tells that without waking it. */
#ifndef TF_MONITOR_STACKS_BLOCKED_H
#define TF_MONITOR_STACKS_BLOCKED_H

#include "monitor/stacks/frames.h"

/* At start-up, on the program's first thread. Asking about that thread then opens no file. */
void tf_blocked_init(void);

/* It waits for something else, such as a page from the disk. */
#define TF_NO_SYSTEM_CALL (-1)

struct tf_system_call {
    long number;
    uintptr_t arguments[3];
    uintptr_t sp, pc;
};

/* False if the thread runs or is ready to, or the kernel does not tell. */
bool tf_blocked_call(uint32_t tid, struct tf_system_call *call);

/* The copy lasts until the next call. It is torn if the thread has woken meanwhile. */
struct tf_stack_copy tf_stack_in_call(struct tf_system_call call);

/* Both at once. If the kernel does not tell, the summary says so. */
bool tf_blocked_stack(uint32_t tid, struct tf_stack_copy *stack, long *system_call);

enum tf_thread_activity { TF_THREAD_IS_GONE, TF_THREAD_IS_BLOCKED, TF_THREAD_MAY_RUN };

/* Only where it is, which is set if it is blocked. Async-signal-safe, on any thread. */
enum tf_thread_activity tf_blocked_top(uint32_t tid, struct tf_stack_top *top);

#endif
