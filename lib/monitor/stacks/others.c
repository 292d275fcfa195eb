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
/* A launcher's SIGKILL may be near, and the image is not saved yet. */
#define DUMP_TIMEOUT_NS (100 * TF_MILLISECOND)
#define TIMEOUT_NS (500 * TF_MILLISECOND)
/* One that can get no signal may still block, and is given one part in so many of that time. */
#define SHARE_WITHOUT_SIGNAL 5U

TF_NEXT(sigaction);

static struct traced_thread {
    uint32_t tid;
    enum { THREAD_DONE, THREAD_WANTED, THREAD_STOPPED } state;
    enum { SIGNAL_UNTRIED, SIGNAL_SENT, SIGNAL_IMPOSSIBLE } signal;
    struct tf_timer timer;
    struct tf_stack_top top; /* its handler's to write until it has stopped */
} threads[MAX_THREADS];
static uint32_t thread_count;

struct tracing {
    uint64_t *words;
    size_t used, room;
    bool may_interrupt;
    bool is_late; /* for those without a signal */
    int signal;   /* 0 until one is needed, and -1 if none is free */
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
    int signal = tf_some_signal_stack_is_small() ? 0 : tf_unused_signal(0);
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

static bool send_signal(struct tracing *tracing, struct traced_thread *thread)
{
    tracing->signal = tracing->signal ?: take_signal(tracing);
    if (tracing->signal < 0 || tf_signal_is_blocked_in((int)thread->tid, tracing->signal))
        return false;
    if (tracing->may_interrupt)
        return TF_SYSCALL(SYS_tgkill, TF_SYSCALL(SYS_getpid), thread->tid, tracing->signal) == 0;
    thread->timer = tf_timer_start((int)thread->tid, tracing->signal, TIMER_PERIOD_NS);
    return thread->timer.kind != TF_TIMER_NONE;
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
    if (activity == TF_THREAD_IS_GONE)
        return true;
    if (thread->signal == SIGNAL_UNTRIED)
        thread->signal = send_signal(tracing, thread) ? SIGNAL_SENT : SIGNAL_IMPOSSIBLE;
    return thread->signal == SIGNAL_IMPOSSIBLE && tracing->is_late;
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
    thread->signal = SIGNAL_UNTRIED;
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

size_t tf_trace_other_threads(uint64_t *words, size_t room, enum tf_occasion occasion)
{
    if (!TF_CAN_UNWIND)
        return 0;
    struct tracing tracing = {.room = room, .may_interrupt = occasion == TF_AT_FATAL_SIGNAL};
    tracing.words = words;
    list_threads();
    uint64_t timeout_ns = occasion == TF_AT_SNAPSHOT ? TIMEOUT_NS : DUMP_TIMEOUT_NS;
    uint64_t start = tf_monotonic_ns(), deadline = start + timeout_ns;
    for (uint32_t left = thread_count; left && tf_monotonic_ns() < deadline;) {
        tracing.is_late = tf_monotonic_ns() - start > timeout_ns / SHARE_WITHOUT_SIGNAL;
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
