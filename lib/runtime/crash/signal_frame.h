/* Our handler for SIGSEGV runs on the signal stack, to see a stack overflow. If the program's own
 * handler did not ask for that stack, the kernel's signal frame is moved to the interrupted stack,
 * and the handler runs there as it would without us. Async-signal-safe.
 *
 * That depends on the kernel's layout of the frame. The plainer ways fail:
 * - Calling the handler on the signal stack, as we do on CPUs other than x86-64: it may need a
 *   larger stack, or scan the one that it is on, as a garbage collector does.
 * - Switching stacks and leaving the frame behind: the kernel takes the signal stack for unused,
 *   and the next signal overwrites the frame. SS_AUTODISARM would prevent that, but leaves the
 *   thread without a signal stack after a handler that ends in siglongjmp.
 * - Doing without SA_ONSTACK once the program has a handler: an overflow would leave no image. Open
 *   MPI and gfortran both set such a handler. */
#ifndef TF_RUNTIME_CRASH_SIGNAL_FRAME_H
#define TF_RUNTIME_CRASH_SIGNAL_FRAME_H

#include <signal.h>
#include <ucontext.h>

typedef void (*tf_handler)(int number, siginfo_t *info, void *context);

enum tf_signal_frame_plan {
    TF_SIGNAL_FRAME_STAYS,
    TF_SIGNAL_FRAME_MOVES,
    TF_SIGNAL_FRAME_NO_ROOM, /* without us, the kernel would have ended the process */
};

/* `flags` are the sa_flags of the program's handler. */
enum tf_signal_frame_plan tf_signal_frame_plan(const ucontext_t *context, int flags);

/* Moves the frame and jumps to `handler`. When that returns, the interrupted code goes on. */
_Noreturn void tf_signal_frame_move(tf_handler handler, int number, siginfo_t *info,
                                    ucontext_t *context);

#endif
