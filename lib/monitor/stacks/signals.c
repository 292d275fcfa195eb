#include "monitor/stacks/signals.h"

#include <signal.h>

#include "base/mask.h"
#include "base/proc_file.h"
#include "process/self.h"

struct tf_kernel_action tf_action_of(int signal)
{
    struct tf_kernel_action action = {0};
    TF_SYSCALL(SYS_rt_sigaction, signal, 0, &action, sizeof action.mask);
    return action;
}

bool tf_signal_is_unused(int signal)
{
    struct tf_kernel_action action = tf_action_of(signal);
    return action.handler == SIG_DFL || action.handler == SIG_IGN;
}

void tf_set_action(int signal, const struct tf_kernel_action *action)
{
    TF_SYSCALL(SYS_rt_sigaction, signal, action, 0, sizeof action->mask);
}

/* A signal that is blocked would stay pending. Only /proc tells another thread's mask. */
bool tf_signal_is_blocked_in(int tid, int signal)
{
    char text[4096] = "";
    tf_proc_read_thread((uint32_t)tid, "status", text, sizeof text);
    /* If libc's internal signals are blocked too, which the program cannot do, the thread is only
     * in our handler. */
    uint64_t mask = tf_number_after(text, "SigBlk:", 16);
    return (mask & TF_SIGNAL_BIT(signal)) && !(mask & TF_SIGNAL_BIT(__SIGRTMIN));
}

int tf_unused_signal(int taken)
{
    static const int candidates[] = {SIGURG, SIGWINCH};
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++)
        if (candidates[i] != taken && candidates[i] != tf_settings()->reload_signal &&
            tf_signal_is_unused(candidates[i]))
            return candidates[i];
    return 0;
}
