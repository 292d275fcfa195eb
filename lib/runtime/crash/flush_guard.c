#include "runtime/crash/flush_guard.h"

#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

#include "arch/fp_environment.h"
#include "arch/stack.h"
#include "base/assert.h"
#include "base/mask.h"
#include "base/next.h"
#include "process/signal_stack.h"

#define STACK_SIZE ((size_t)8 << 20)
#define MALLOC_TIMEOUT_S 2

bool tf_flush_guard_call(bool (*work)(void *), void *argument)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    fenv_t traps = tf_traps_disable();
    bool result = work(argument);
    tf_traps_restore(&traps);
    pthread_setcancelstate(cancel_state, NULL);
    return result;
}

/* Not our interposer: this is no fiber of the program's. */
TF_NEXT(setcontext);

static struct {
    bool (*work)(void *);
    void *argument;
    bool started, result, on_signal_stack, catches_sigbus;
    int tid; /* while it runs */
    int timer;
    ucontext_t outside;
} call;

void tf_flush_guard_escape(void)
{
    if (TF_ACQUIRE(call.tid) == tf_tid())
        tf_next_setcontext()(&call.outside);
}

static void stop_timer(void)
{
    if (call.timer >= 0)
        TF_SYSCALL(SYS_timer_delete, call.timer);
    call.timer = -1;
}

/* The code that a signal interrupted may hold malloc's lock. */
static void try_malloc(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGBUS};
    event._sigev_un._tid = call.tid;
    struct itimerspec timeout = {.it_value = {MALLOC_TIMEOUT_S, 0}};
    if (call.catches_sigbus &&
        TF_SYSCALL(SYS_timer_create, CLOCK_MONOTONIC, &event, &call.timer) == 0)
        TF_SYSCALL(SYS_timer_settime, call.timer, 0, &timeout, 0);
    /* Too large for the thread's cache, which takes no lock. */
    void *volatile block = malloc(8192);
    free(block);
    stop_timer();
}

static void run_inside(void *unused)
{
    (void)unused;
    call.started = true;
    /* If exit was called on the signal stack, the next signal would overwrite its frames. */
    stack_t none = {.ss_flags = SS_DISABLE};
    if (call.on_signal_stack)
        TF_SYSCALL(SYS_sigaltstack, &none, 0);
    TF_RELEASE(call.tid, tf_tid());
    tf_mask(SIG_UNBLOCK, TF_SIGNAL_BIT(SIGSEGV) | TF_SIGNAL_BIT(SIGBUS) | TF_SIGNAL_BIT(SIGFPE) |
                             TF_SIGNAL_BIT(SIGILL));
    try_malloc();
    call.result = tf_flush_guard_call(call.work, call.argument);
    tf_flush_guard_escape();
}

bool tf_flush_guard_call_at_exit(bool (*work)(void *), void *argument, bool catches_sigbus)
{
    TF_ASSERT(!call.started);
    char *stack = tf_stack_map(STACK_SIZE);
    if (!stack)
        return tf_flush_guard_call(work, argument);
    call.work = work;
    call.argument = argument;
    call.catches_sigbus = catches_sigbus;
    call.timer = -1;
    call.on_signal_stack = tf_signal_stack().in_use;
    /* Every way out of run_inside comes back here, with the signal mask as it is now. */
    getcontext(&call.outside);
    if (!call.started)
        tf_call_on_stack(NULL, run_inside, stack, STACK_SIZE);
    stop_timer();
    TF_RELEASE(call.tid, 0);
    return call.result;
}
