/* Runs the flush so that the state which the program has left behind cannot change its exit status.
 *
 * exit may be called with floating-point traps on, with a cancellation pending, on a tiny stack, in
 * a signal handler that has interrupted malloc, or with a damaged heap. Untraced, none of these
 * does harm. A new thread would have a fresh stack, but starting one needs malloc, and the flush
 * would share the heap all the same. A child of fork has no buffer, and inherits malloc's held
 * locks. So the flush stays on this thread, and a crash in it jumps back out. */
#ifndef TF_RUNTIME_CRASH_FLUSH_GUARD_H
#define TF_RUNTIME_CRASH_FLUSH_GUARD_H

#include <stdbool.h>

/* Calls `work` without floating-point traps or cancellation. Returns its result. */
bool tf_flush_guard_call(bool (*work)(void *), void *argument);

/* The same on a large stack of its own, once in a process and just before it ends. False if `work`
 * crashes or malloc is stuck. A timer's SIGBUS tells the latter, so that is tested only if the
 * handler of crash/signals.h `catches_sigbus`. */
bool tf_flush_guard_call_at_exit(bool (*work)(void *), void *argument, bool catches_sigbus);

/* For the handler of a crash: does not return if that was in tf_flush_guard_call_at_exit. */
void tf_flush_guard_escape(void);

#endif
