/* Stands in for the functions of libc that would keep a thread from being sampled. Without
 * sampling, each just passes the call on. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

#include "arch/compiler.h"
#include "record/sample/sampler.h"

typedef int mask_function(int, const sigset_t *, sigset_t *);

static __typeof__(pthread_create) *next_create;
static mask_function *next_thread_mask, *next_process_mask;

/* Before any signal handler needs them. Another library's constructor may come earlier still. */
__attribute__((constructor(101))) static void look_up(void)
{
    TF_STORE(next_thread_mask, (mask_function *)dlsym(RTLD_NEXT, "pthread_sigmask"));
    TF_STORE(next_process_mask, (mask_function *)dlsym(RTLD_NEXT, "sigprocmask"));
    TF_RELEASE(next_create, (__typeof__(next_create))dlsym(RTLD_NEXT, "pthread_create"));
}

TF_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    if (!TF_ACQUIRE(next_create))
        look_up();
    void *reserved = tf_sampler_reserve(routine, argument);
    if (!reserved)
        return next_create(thread, attributes, routine, argument);
    int error = next_create(thread, attributes, tf_sampler_run, reserved);
    if (error)
        tf_sampler_cancel(reserved);
    return error;
}

/* Blocked, the signal would stay pending, and then end a ppoll or satisfy a sigwait. */
static int change_mask(mask_function *const *next, int how, const sigset_t *set, sigset_t *old)
{
    if (!TF_ACQUIRE(next_create))
        look_up();
    /* libunwind blocks all signals around its locks. In our handler they are blocked already. */
    if (tf_sampler_is_at_work())
        return 0;
    int signal = tf_sampler_signal();
    if (!signal || !set || how == SIG_UNBLOCK)
        return (*next)(how, set, old);
    sigset_t others = *set;
    sigdelset(&others, signal);
    return (*next)(how, &others, old);
}

TF_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(&next_thread_mask, how, set, old);
}

TF_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(&next_process_mask, how, set, old);
}
