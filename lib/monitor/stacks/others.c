#include "monitor/stacks/others.h"

#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/next.h"
#include "buffer/tables.h"
#include "monitor/stacks/blocked.h"
#include "monitor/stacks/machine.h"
#include "monitor/stacks/signals.h"
#include "monitor/stacks/timer.h"

#define MAX_THREADS 1024U
#define TIMER_PERIOD_NS 100000U
#define POLL_NS 200000U
/* A launcher's SIGKILL may be near. */
#define LAST_TIMEOUT_NS (100 * TF_MILLISECOND)
#define TIMEOUT_NS (500 * TF_MILLISECOND)

TF_NEXT(sigaction);

static struct traced_thread {
    uint32_t tid;
    enum { THREAD_DONE, THREAD_WANTED, THREAD_STOPPED } state;
    bool was_signalled;
    struct tf_timer timer;
    struct tf_stack_top top; /* its handler's to write until it has stopped */
} threads[MAX_THREADS];
static uint32_t thread_count;

struct tracing {
    uint64_t *words;
    size_t used, room;
    bool goes_on;
    int signal; /* 0 until one is needed, and -1 if none is free */
    struct tf_kernel_action original;
};

static void stop_here(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    uint32_t tid = (uint32_t)tf_tid();
    for (uint32_t i = 0; context && i < TF_ACQUIRE(thread_count); i++) {
        struct traced_thread *thread = &threads[i];
        __typeof__(thread->state) wanted = THREAD_WANTED;
        if (TF_ACQUIRE(thread->state) != wanted || TF_LOAD(thread->tid) != tid)
            continue;
        thread->top = tf_stack_top_of(context);
        if (!TF_SWAP_IF(thread->state, wanted, THREAD_STOPPED))
            return;
        for (unsigned polls = 0;
             TF_ACQUIRE(thread->state) == THREAD_STOPPED && polls < TIMEOUT_NS / POLL_NS; polls++)
            tf_sleep_ns(POLL_NS);
        return;
    }
}

static int take_signal(struct tracing *tracing)
{
    int signal = tf_unused_signal(0);
    struct sigaction action = {.sa_sigaction = stop_here,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    if (signal)
        tracing->original = tf_action_of(signal);
    return signal && tf_next_sigaction()(signal, &action, NULL) == 0 ? signal : -1;
}

/* That also discards those that are pending. */
static void give_signal_back(const struct tracing *tracing)
{
    if (tracing->signal > 0 &&
        (uintptr_t)tf_action_of(tracing->signal).handler == (uintptr_t)stop_here)
        tf_set_action(tracing->signal, &tracing->original);
}

static void send_signal(struct tracing *tracing, struct traced_thread *thread)
{
    thread->was_signalled = true;
    tracing->signal = tracing->signal ?: take_signal(tracing);
    if (tracing->signal < 0 || tf_signal_is_blocked_in((int)thread->tid, tracing->signal))
        return;
    if (tracing->goes_on)
        thread->timer = tf_timer_start((int)thread->tid, tracing->signal, TIMER_PERIOD_NS);
    else
        TF_SYSCALL(SYS_tgkill, TF_SYSCALL(SYS_getpid), thread->tid, tracing->signal);
}

static size_t trace(const struct tracing *tracing, uint32_t tid, struct tf_stack_top top)
{
    return tf_trace_stack(tid, top, tracing->words + tracing->used, tracing->room - tracing->used);
}

/* True if nothing more is to be had of the thread. */
static bool try_to_trace(struct tracing *tracing, struct traced_thread *thread)
{
    struct tf_stack_top top, later;
    enum tf_thread_activity activity = tf_blocked_top(thread->tid, &top);
    /* Only now, since one that has stopped is blocked too. */
    if (TF_ACQUIRE(thread->state) == THREAD_STOPPED) {
        tracing->used += trace(tracing, thread->tid, thread->top);
        return true;
    }
    if (activity == TF_THREAD_IS_BLOCKED) {
        size_t size = trace(tracing, thread->tid, top);
        if (tf_blocked_top(thread->tid, &later) == activity && later.pc == top.pc &&
            later.sp == top.sp) {
            tracing->used += size;
            return true;
        }
    }
    if (activity != TF_THREAD_IS_GONE && !thread->was_signalled)
        send_signal(tracing, thread);
    return activity == TF_THREAD_IS_GONE;
}

static void let_go(struct traced_thread *thread)
{
    tf_timer_stop(&thread->timer);
    TF_RELEASE(thread->state, THREAD_DONE);
}

static void want(const struct tf_thread *stored)
{
    uint32_t tid = TF_LOAD(stored->tid);
    if (thread_count == MAX_THREADS || !tid || tid == (uint32_t)tf_tid() ||
        TF_LOAD(stored->ended_time))
        return;
    struct traced_thread *thread = &threads[thread_count];
    TF_STORE(thread->tid, tid);
    thread->was_signalled = false;
    TF_RELEASE(thread->state, THREAD_WANTED);
    TF_RELEASE(thread_count, thread_count + 1);
}

/* Room may run out, so the first thread goes first, and last those that only samples know. */
static void list_threads(void)
{
    TF_RELEASE(thread_count, 0);
    for (unsigned turn = 0; turn < 3; turn++)
        TF_FOR_EACH (struct tf_thread, stored, tf_buffer.header->threads)
            if (turn < 2 ? stored->kind == TF_THREAD_PROGRAM && (stored->index > 0) == turn
                         : stored->kind == TF_THREAD_SAMPLES && !TF_LOAD(stored->companion))
                want(stored);
}

size_t tf_trace_other_threads(uint64_t *words, size_t room, bool goes_on)
{
    if (!TF_CAN_UNWIND)
        return 0;
    struct tracing tracing = {.room = room, .goes_on = goes_on};
    tracing.words = words;
    list_threads();
    uint64_t deadline = tf_monotonic_ns() + (goes_on ? TIMEOUT_NS : LAST_TIMEOUT_NS);
    for (uint32_t left = thread_count; left && tf_monotonic_ns() < deadline;) {
        for (uint32_t i = 0; i < thread_count && tf_monotonic_ns() < deadline; i++)
            if (TF_LOAD(threads[i].state) != THREAD_DONE && try_to_trace(&tracing, &threads[i])) {
                let_go(&threads[i]);
                left--;
            }
        if (left)
            tf_sleep_ns(POLL_NS);
    }
    for (uint32_t i = 0; i < thread_count; i++)
        let_go(&threads[i]);
    give_signal_back(&tracing);
    return tracing.used;
}
