/* Our handler for SIGSEGV runs on the signal stack, to see a stack overflow. A handler of the
 * program's that would not have run there gets the kernel's frame moved to where it expects it:
 * it may need a large stack, or look at which it is on. Signal-safe. */
#ifndef TF_RUNTIME_CRASH_SIGNAL_FRAME_H
#define TF_RUNTIME_CRASH_SIGNAL_FRAME_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

typedef void (*tf_handler)(int number, siginfo_t *info, void *context);

/* Whether the kernel has changed stacks, and would not have for the program's handler with these
 * flags. Always false on CPUs other than x86-64, where the handler runs on the signal stack. */
bool tf_frame_is_displaced(const ucontext_t *context, int flags);

/* For a handler that did ask for a signal stack: whether the thread has only ours, and its own
 * stack has overflowed. Otherwise that handler runs on ours, which a runtime such as Go's has
 * adopted. */
bool tf_frame_needed_our_stack(const ucontext_t *context);

/* Whether the interrupted stack has room for the frame. */
bool tf_frame_fits(const ucontext_t *context);

/* When `handler` returns, the interrupted code goes on. */
_Noreturn void tf_frame_move_and_call(tf_handler handler, int number, siginfo_t *info,
                                      ucontext_t *context);

#endif
