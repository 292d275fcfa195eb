/* Interposes the calls that block signals, so that the sampler's stays unblocked. Without sampling,
 * each just passes the call on. */
#include <pthread.h>
#include <signal.h>

#include "base/next.h"
#include "hooks/sample/sampler.h"

typedef int mask_function(int, const sigset_t *, sigset_t *);

TF_NEXT(pthread_sigmask);
TF_NEXT(sigprocmask);

/* Blocked, the signal would stay pending, and then end a ppoll or satisfy a sigwait. */
static int change_mask(mask_function *next, int how, const sigset_t *set, sigset_t *old)
{
    /* libunwind blocks all signals around its locks. While we unwind they are blocked already. */
    if (tf_sampler_unwinds())
        return 0;
    int signal = tf_sampler_signal();
    if (!signal || !set || how == SIG_UNBLOCK)
        return next(how, set, old);
    sigset_t others = *set;
    sigdelset(&others, signal);
    return next(how, &others, old);
}

TF_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(tf_next_pthread_sigmask(), how, set, old);
}

TF_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(tf_next_sigprocmask(), how, set, old);
}
