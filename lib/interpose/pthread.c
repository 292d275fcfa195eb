/* Interposes pthread_create. A thread's stack may overflow before its first event, so it gets
 * its signal stack at once, and its sampling timer too.
 *
 * Also interposes the function that registers the destructor of a thread_local. */
#include <pthread.h>
#include <sys/resource.h>

#include "base/next.h"
#include "hooks/openmp/gomp/threads.h"
#include "hooks/sample/sampler.h"
#include "process/signal_stack.h"
#include "process/timed.h"
#include "record/core/location.h"
#include "record/core/thread.h"

/* Handed to the new thread at the low end of its signal stack, which saves a malloc. */
struct start {
    void *(*routine)(void *);
    void *argument;
};

TF_NEXT(pthread_create);

static struct start begin_thread(void *signal_stack)
{
    TF_TIMED();
    struct start start = *(struct start *)signal_stack;
    tf_signal_stack_adopt(signal_stack);
    tf_location_expect_exit();
    return start;
}

static void *run(void *signal_stack)
{
    struct start start = begin_thread(signal_stack);
    return start.routine(start.argument);
}

/* Under `ulimit -v` the program may need the address space, so a thread gets no signal stack until
 * its first event. A sampled one needs it: it may run on a fiber's small stack. */
static bool has_addresses_to_spare(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    TF_SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit);
    return limit.rlim_cur == RLIM_INFINITY;
}

/* A signal stack that holds `wanted`, or null. */
static struct start *prepare_thread(struct start wanted)
{
    if (!TF_ACQUIRE(tf_process.recording))
        return NULL;
    TF_TIMED();
    struct start *start =
        tf_sampler_signal() || has_addresses_to_spare() ? tf_signal_stack_map() : NULL;
    if (start)
        *start = wanted;
    return start;
}

TF_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    __typeof__(pthread_create) *next = tf_next_pthread_create();
    struct start *start = prepare_thread((struct start){routine, argument});
    if (!start)
        return tf_sampler_create(next, thread, attributes, routine, argument);
    int error = tf_sampler_create(next, thread, attributes, run, start);
    if (error)
        tf_signal_stack_unmap(start);
    return error;
}

TF_EXPORT int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *module);
TF_NEXT(__cxa_thread_atexit_impl);

extern void *__dso_handle TF_HIDDEN;

/* These destructors run before those of keys, and the latest first. Ours cannot be registered at
 * another time: that takes the lock of dlopen, which a worker's master may hold. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *module)
{
    int result = tf_next___cxa_thread_atexit_impl()(destructor, object, module);
    if (tf_gomp_is_worker())
        tf_next___cxa_thread_atexit_impl()(tf_gomp_leave_team, NULL, (void *)&__dso_handle);
    return result;
}
