/* Interposes the calls that read or set a signal's action or stack, and abort. Each lets libc do
 * the work, so the program reads back exactly what it would have. See runtime/crash/signals.h. */
#include <stdlib.h>

#include "base/next.h"
#include "hooks/sample/sampler.h"
#include "monitor/stacks/signals.h"
#include "process/self.h"
#include "process/signal_stack.h"
#include "runtime/crash/signals.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* A second name of a function, as it is in libc. */
#define ALIAS(name, function)                                                                      \
    TF_EXPORT __typeof__(function) name __THROW __attribute__((alias(#function)))

TF_NEXT(sigaction);
TF_NEXT(signal);
TF_NEXT(__sysv_signal);
TF_NEXT(sigset);
TF_NEXT(siginterrupt);
TF_NEXT(sigaltstack);
TF_NEXT(abort);

/* By signal: the handler whose mask has the bit of the sampler's signal turned, and that signal. */
static struct turned_bit {
    sighandler_t handler;
    int signal;
} turned[NSIG];

static void turn(sigset_t *set, int signal)
{
    (sigismember(set, signal) ? sigdelset : sigaddset)(set, signal);
}

/* A handler is sampled like other code: see signal_masks.c. But on the program's signal stack there
 * may be no room for a second signal's frame. */
static struct turned_bit adapt_mask(struct sigaction *action)
{
    int signal = tf_sampler_signal();
    if (!signal || sigismember(&action->sa_mask, signal) == !!(action->sa_flags & SA_ONSTACK))
        return (struct turned_bit){0};
    turn(&action->sa_mask, signal);
    return (struct turned_bit){action->sa_handler, signal};
}

TF_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    __typeof__(sigaction) *next = tf_next_sigaction();
    tf_sampler_yield_signal(number, action ? action->sa_handler : SIG_DFL);
    struct tf_signal_change change;
    tf_signal_change_begin(&change, number);
    struct sigaction adapted = action ? *action : (struct sigaction){0};
    struct turned_bit bit = adapt_mask(&adapted);
    int result = next(number, action ? &adapted : NULL, before);
    if (change.number && result == 0 && before && tf_is_our_handler(before->sa_handler))
        *before = change.programs;
    if (result == 0 && before && turned[number].signal &&
        before->sa_handler == turned[number].handler)
        turn(&before->sa_mask, turned[number].signal);
    if (result == 0 && action)
        turned[number] = bit;
    tf_signal_change_end(&change);
    return result;
}

ALIAS(__sigaction, sigaction);

/* What to report as the former handler: never ours. */
static sighandler_t hide(const struct tf_signal_change *change, sighandler_t before)
{
    return change->number && tf_is_our_handler(before) ? change->programs.sa_handler : before;
}

static sighandler_t set_handler(__typeof__(signal) *next, int number, sighandler_t handler)
{
    tf_sampler_yield_signal(number, handler);
    struct tf_signal_change change;
    tf_signal_change_begin(&change, number);
    sighandler_t before = hide(&change, next(number, handler));
    if (before != SIG_ERR)
        turned[number].signal = 0;
    tf_signal_change_end(&change);
    return before;
}

TF_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(tf_next_signal(), number, handler);
}

ALIAS(bsd_signal, signal);
ALIAS(ssignal, signal);

/* This is `signal` in a program that was compiled as strict ISO C. */
TF_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(tf_next___sysv_signal(), number, handler);
}

ALIAS(sysv_signal, __sysv_signal);

/* It reads and changes the signal mask, so it cannot run inside a change, which blocks all signals.
 * One empty change before it reads the former action, and one after it adopts the new. */
TF_EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    tf_sampler_yield_signal(number, handler);
    struct tf_signal_change change;
    tf_signal_change_begin(&change, number);
    tf_signal_change_end(&change);
    sighandler_t before = hide(&change, tf_next_sigset()(number, handler));
    tf_signal_change_begin(&change, number);
    tf_signal_change_end(&change);
    return before;
}

/* It edits the action that the kernel has, which must be the program's for that moment. */
TF_EXPORT int siginterrupt(int number, int interrupts)
{
    __typeof__(siginterrupt) *next = tf_next_siginterrupt();
    struct tf_signal_change change;
    tf_signal_change_begin(&change, number);
    if (change.number && tf_signal_is_ours(number))
        tf_next_sigaction()(number, &change.programs, NULL);
    int result = next(number, interrupts);
    tf_signal_change_end(&change);
    return result;
}

/* Under another name, and with the cast, the compiler does not see noreturn. So it makes a tail
 * call, which leaves no frame of ours in the program's backtrace. */
TF_EXPORT void abort_for_program(void) __asm__("abort");

void abort_for_program(void)
{
    tf_signals_expect_abort();
    ((void (*)(void))(uintptr_t)tf_next_abort())();
}

TF_EXPORT int sigaltstack(const stack_t *stack, stack_t *before)
{
    bool disables = stack && (stack->ss_flags & SS_DISABLE);
    if (stack && !disables && tf_signal_stack_is_small(stack->ss_size))
        tf_sampler_mind_small_stack();
    int result = tf_next_sigaltstack()(stack, before);
    if (result == 0 && before && tf_signal_stack_is_ours(before->ss_sp))
        *before = (stack_t){.ss_flags = SS_DISABLE};
    if (result == 0 && disables && tf_is_traced_process())
        tf_signal_stack_restore();
    return result;
}
