#include "record/core/location.h"

#include <sys/prctl.h>

#include "base/mask.h"
#include "base/proc_file.h"
#include "buffer/tables.h"
#include "process/signal_stack.h"
#include "process/timed.h"
#include "record/core/thread.h"

struct tf_exit_key tf_exit_key;

void tf_exit_key_set(enum tf_exit_stage stage)
{
    if (tf_exit_key.exists)
        pthread_setspecific(tf_exit_key.key, (void *)(uintptr_t)stage);
}

static bool take_if_free(struct tf_thread_state *state)
{
    uint32_t unowned = 0;
    return !TF_LOAD(state->owned) && TF_SWAP_IF(state->owned, unowned, 1);
}

static struct tf_thread_state *reuse_location(struct tf_thread_state *preferred)
{
    if (preferred && take_if_free(preferred))
        return preferred;
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)
        if (take_if_free(tf_state_of(thread)))
            return tf_state_of(thread);
    return NULL;
}

static void take_location(struct tf_thread_state *preferred)
{
    /* A calloc of the program's may bring another first event meanwhile. */
    tf_thread_disable();
    struct tf_thread_state *state = reuse_location(preferred);
    if (!state)
        state = tf_location_new(TF_THREAD_PROGRAM);
    if (!state) {
        tf_count_limit(TF_LIMIT_THREADS, 1);
        return;
    }
    TF_STORE(state->stored.tid, (uint32_t)tf_tid());
    TF_STORE(state->stored.ended_time, 0);
    state->stored.owners++;
    TF_SYSCALL(SYS_prctl, PR_GET_NAME, state->stored.name);
    tf_exit_key_set(TF_EXIT_FIRST_ROUND);
    tf_signal_stack_provide();
    /* The time without an owner is nobody's. */
    uint64_t now = tf_ticks();
    if (now > state->stored.now) {
        state->root.path->inclusive += now - state->stored.now;
        state->stored.now = now;
    }
    tf_self = state;
}

void tf_location_attach(void *preferred)
{
    TF_TIMED();
    /* A handler's calls would not be counted meanwhile, and one that jumps out would leave the
     * thread disabled. It may also have come just before, and done all this. */
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    if (tf_thread_is_new())
        take_location(preferred);
    tf_mask(SIG_SETMASK, mask);
}

void tf_location_expect_exit(void)
{
    if (tf_thread_is_new())
        tf_exit_key_set(TF_EXIT_WITHOUT_EVENT);
}

void tf_location_read_name(struct tf_thread *thread)
{
    size_t length =
        tf_proc_read_thread(TF_LOAD(thread->tid), "comm", thread->name, sizeof thread->name);
    if (length && thread->name[length - 1] == '\n')
        thread->name[length - 1] = '\0';
}

void tf_locations_read_names(void)
{
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)
        if (thread->kind == TF_THREAD_PROGRAM && !TF_LOAD(thread->ended_time))
            tf_location_read_name(thread);
}
