/* The frame's layout is unknown, so the program's handler runs on the signal stack. */
#include "runtime/crash/signal_frame.h"

enum tf_signal_frame_plan tf_signal_frame_plan(const ucontext_t *context, int flags)
{
    (void)context, (void)flags;
    return TF_SIGNAL_FRAME_STAYS;
}

void tf_signal_frame_move(tf_handler handler, int number, siginfo_t *info, ucontext_t *context)
{
    (void)handler, (void)number, (void)info, (void)context;
    __builtin_trap();
}
