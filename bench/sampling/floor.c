/* The floor: the sampler's timer at 1 kHz, with a handler that does nothing. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "monitor/stacks/timer.h"

long tf_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    return syscall(number, a, b, c, d, e, f);
}

static void do_nothing(int signal)
{
    (void)signal;
}

__attribute__((constructor)) static void start(void)
{
    signal(SIGURG, do_nothing);
    if (tf_timer_start(getpid(), SIGURG, 1000000).kind == TF_TIMER_NONE)
        abort();
}
