#include "monitor/stacks/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "base/mask.h"
#include "base/proc_file.h"
#include "process/self.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51 /* on every CPU */
#endif

static bool some_stack_is_small;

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

bool tf_signal_stack_is_small(size_t size)
{
    enum { FRAME_WITH_AVX_512 = 3584, FOR_HANDLER = 256 };
    int saved = errno;
    bool is_small = size < MAX(getauxval(AT_MINSIGSTKSZ), FRAME_WITH_AVX_512) + FOR_HANDLER;
    errno = saved;
    if (is_small)
        TF_RELEASE(some_stack_is_small, true);
    return is_small;
}

bool tf_some_signal_stack_is_small(void)
{
    return TF_ACQUIRE(some_stack_is_small);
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
