/* Interposes the calls that block signals, so that the sampler's stays unblocked. Without sampling,
 * each just passes the call on. */
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/next.h"
#include "hooks/sample/sampler.h"
#include "process/module.h"
#include "settings/text.h"

typedef int mask_function(int, const sigset_t *, sigset_t *);

TF_NEXT(pthread_sigmask);
TF_NEXT(sigprocmask);

/* The program may use it too, and a sample would wait for a lock that it has interrupted. */
static bool is_in_libunwind(const void *address)
{
    const struct tf_loaded *loaded = tf_loaded_at((uintptr_t)address);
    return loaded && tf_starts_with(basename(loaded->path), "libunwind");
}

/* Blocked, the signal would stay pending, and then end a ppoll or satisfy a sigwait. */
static int change_mask(mask_function *next, int how, const sigset_t *set, sigset_t *old,
                       const void *caller)
{
    /* libunwind blocks all signals around its locks. While we unwind they are blocked already. */
    if (tf_sampler_unwinds())
        return 0;
    int signal = tf_sampler_signal();
    if (!signal || !set || how == SIG_UNBLOCK || is_in_libunwind(caller))
        return next(how, set, old);
    sigset_t others = *set;
    sigdelset(&others, signal);
    return next(how, &others, old);
}

TF_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(tf_next_pthread_sigmask(), how, set, old, __builtin_return_address(0));
}

TF_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(tf_next_sigprocmask(), how, set, old, __builtin_return_address(0));
}
