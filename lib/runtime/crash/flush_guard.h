/* Runs the flush apart from the state that the program has left behind. */
#ifndef TF_RUNTIME_CRASH_FLUSH_GUARD_H
#define TF_RUNTIME_CRASH_FLUSH_GUARD_H

#include <stdbool.h>

/* Calls `work` without floating-point traps or cancellation. Returns its result. */
bool tf_flush_guard_call(bool (*work)(void *), void *argument);

/* The same on a large stack of its own, once in a process and just before it ends. If `work`
 * crashes, or malloc is stuck, the result is false: exit may have been called by a signal handler,
 * or with a damaged heap that would have done the program no harm. */
bool tf_flush_guard_call_at_exit(bool (*work)(void *), void *argument, bool catches_sigbus);

/* For the handler of a crash: does not return if that was in tf_flush_guard_call_at_exit. */
void tf_flush_guard_escape(void);

#endif
