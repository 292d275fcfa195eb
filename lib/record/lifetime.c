#include "record/lifetime.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "base/mask.h"
#include "base/proc_file.h"
#include "buffer/tables.h"
#include "process/signal_stack.h"
#include "record/call.h"
#include "record/selective/detail.h"

static pthread_key_t end_key;
static bool has_end_key;
/* The values of the key: that the thread has had no event, or else the round of destructors. */
static char no_event, first_round, second_round;

static struct tf_thread_state *reuse_location(void)
{
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        uint32_t unowned = 0;
        if (!TF_LOAD(tf_state_of(thread)->owned) &&
            TF_SWAP_IF(tf_state_of(thread)->owned, unowned, 1))
            return tf_state_of(thread);
    }
    return NULL;
}

static void take_location(void)
{
    /* A calloc of the program's may bring another first event meanwhile. */
    tf_thread_disable();
    struct tf_thread_state *state = reuse_location();
    if (!state)
        state = tf_location_new(TF_THREAD_PROGRAM);
    if (!state) {
        tf_count_limit(TF_LIMIT_THREADS, 1);
        return;
    }
    TF_STORE(state->stored.tid, (uint32_t)TF_SYSCALL(SYS_gettid));
    TF_STORE(state->stored.ended_time, 0);
    state->stored.owners++;
    TF_SYSCALL(SYS_prctl, PR_GET_NAME, state->stored.name);
    if (has_end_key)
        pthread_setspecific(end_key, &first_round);
    tf_signal_stack_provide();
    /* The time without an owner is nobody's. */
    uint64_t now = tf_ticks();
    if (now > state->stored.now)
        state->stored.now = now;
    tf_self = state;
}

void tf_lifetime_begin(void *unused)
{
    (void)unused;
    /* A handler's calls would not be counted meanwhile, and one that jumps out would leave the
     * thread disabled. It may also have come just before, and done all this. */
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    if (tf_thread_is_unborn())
        take_location();
    tf_mask(SIG_SETMASK, mask);
}

/* After pthread_exit or cancellation, calls are still open. The program's destructors come after
 * ours in each round, so the location is given up only in the second. If there are events even
 * later, the thread gets a location again. */
static void end_thread(void *round)
{
    struct tf_thread_state *state = round == &no_event ? NULL : tf_hook_begin(TF_FRAME_ADDRESS());
    if (!state) {
        tf_signal_stack_free();
        return;
    }
    tf_unwind(state, INTPTR_MAX);
    if (round == &first_round) {
        tf_hook_end(state);
        pthread_setspecific(end_key, &second_round);
        return;
    }
    tf_signal_stack_free();
    tf_detail_retire(state);
    tf_tick(state);
    TF_STORE(state->stored.ended_time, state->stored.now);
    TF_SYSCALL(SYS_prctl, PR_GET_NAME, state->stored.name);
    tf_thread_reset();
    tf_hook_end(state);
    if (state->stored.index != 0)
        TF_RELEASE(state->owned, 0);
}

void tf_lifetime_expect_end(void)
{
    if (has_end_key && tf_thread_is_unborn())
        pthread_setspecific(end_key, &no_event);
}

void tf_lifetime_init(void)
{
    has_end_key = pthread_key_create(&end_key, end_thread) == 0;
}

void tf_lifetime_read_names(void)
{
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        if (thread->kind != TF_THREAD_PROGRAM || TF_LOAD(thread->ended_time))
            continue;
        size_t length =
            tf_proc_read_thread(TF_LOAD(thread->tid), "comm", thread->name, sizeof thread->name);
        if (length && thread->name[length - 1] == '\n')
            thread->name[length - 1] = '\0';
    }
}
