/* Which signal is free for samples, or to ask a thread where it is. All of this asks the kernel,
 * and is async-signal-safe. */
#ifndef TF_MONITOR_STACKS_SIGNALS_H
#define TF_MONITOR_STACKS_SIGNALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As rt_sigaction has it, so that an action can be put back exactly as it was. */
struct tf_kernel_action {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

struct tf_kernel_action tf_action_of(int signal);
void tf_set_action(int signal, const struct tf_kernel_action *action);

bool tf_signal_is_unused(int signal);
bool tf_signal_is_blocked_in(int tid, int signal);

/* The program is about to give a thread a signal stack of this size. True if a signal of ours would
 * not fit on it, and so end the process. The second tells whether that has ever been so. */
bool tf_signal_stack_is_small(size_t size);
bool tf_some_signal_stack_is_small(void);

/* SIGURG or SIGWINCH, but not `taken`; or 0. */
int tf_unused_signal(int taken);

#endif
