/* Which of glibc's locks a blocked thread waits for, and who has it. This knows how glibc has used
 * futexes since 2.25, and takes the layouts from its headers. It only ever reads. */
#ifndef TF_HOOKS_LOCK_FUTEX_H
#define TF_HOOKS_LOCK_FUTEX_H

#include "image/locks.h"
#include "monitor/stacks/blocked.h"

struct tf_awaited_lock {
    enum tf_lock_kind kind;
    uintptr_t address;
};

/* False if the call waits for anything else, such as a condition, a barrier or another thread's
 * end. `frames` are the thread's, the innermost first. */
bool tf_lock_of_call(const struct tf_system_call *call, const struct tf_stack_frame *frames,
                     unsigned count, struct tf_awaited_lock *lock);

struct tf_lock_state {
    bool is_awaited;  /* it is taken, and giving it back will wake a thread */
    uint32_t owner;   /* a thread id, or 0 if the lock does not tell */
    uint32_t readers; /* that hold it */
};

struct tf_lock_state tf_state_of_lock(struct tf_awaited_lock lock);

#endif
