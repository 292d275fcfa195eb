/* Sends a thread a signal each time it has run for a while.
 *
 * Both kinds of timer fire only while the thread runs its own code, so that the signal is delivered
 * on the spot: it never is pending when a system call begins, and never interrupts one. Neither
 * takes a file descriptor, or outlives exec or reaches a child. The monitor thread may call all of
 * this. */
#ifndef TF_MONITOR_STACKS_TIMER_H
#define TF_MONITOR_STACKS_TIMER_H

#include <stdint.h>

enum tf_timer_kind {
    TF_TIMER_NONE,
    TF_TIMER_PERF,  /* exact */
    TF_TIMER_POSIX, /* if perf events are refused; it fires on the kernel's ticks only */
};

struct tf_timer {
    enum tf_timer_kind kind;
    long handle;
};

struct tf_timer tf_timer_start(int tid, int signal, uint64_t period_ns);
void tf_timer_stop(struct tf_timer *timer);

#endif
