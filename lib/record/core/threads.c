#include "record/core/threads.h"

#include "buffer/tables.h"
#include "image/openmp.h"

#define FOR_EACH_THREAD(thread) TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)

static void set_remote(struct tf_thread_state *state, uint16_t flag)
{
    __atomic_fetch_or(&state->flags.remote, flag, __ATOMIC_SEQ_CST);
}

void tf_threads_notify(void)
{
    /* A read-modify-write of the list's head: a thread that joins the list after it sees the
     * change, and one that joined before is told below. */
    __atomic_fetch_add(&tf_buffer.header->threads, 0, __ATOMIC_SEQ_CST);
    FOR_EACH_THREAD (thread)
        set_remote(tf_state_of(thread), TF_REMOTE_CONFIG_CHANGED);
}

static bool wait_for_hooks(uint64_t timeout_ns)
{
    tf_threads_notify();
    /* Without the fence, wait until every store that was under way has long arrived. */
    if (!tf_fence_all_threads())
        tf_sleep_until(tf_monotonic_ns() + TF_MILLISECOND);
    uint64_t deadline = tf_monotonic_ns() + timeout_ns;
    bool all_idle = true;
    FOR_EACH_THREAD (thread) {
        struct tf_thread_state *state = tf_state_of(thread);
        unsigned rounds = 0;
        while (state != tf_self && TF_ACQUIRE(state->busy)) {
            if (tf_monotonic_ns() > deadline) {
                all_idle = false;
                break;
            }
            tf_wait_a_little(&rounds);
        }
    }
    return all_idle;
}

bool tf_threads_hold(uint64_t timeout_ns)
{
    __atomic_fetch_add(&tf_process.held, 1, __ATOMIC_SEQ_CST);
    return wait_for_hooks(timeout_ns);
}

void tf_threads_release(void)
{
    __atomic_fetch_sub(&tf_process.held, 1, __ATOMIC_SEQ_CST);
}

bool tf_threads_stop(uint64_t timeout_ns)
{
    TF_RELEASE(tf_process.recording, false);
    return wait_for_hooks(timeout_ns);
}

uint64_t tf_thread_idle_since(const struct tf_thread_state *state)
{
    const struct tf_team_slot *slot = TF_ACQUIRE(state->team_slot);
    return slot && TF_LOAD(slot->task) ? TF_ACQUIRE(slot->joined) : 0;
}

uint32_t tf_thread_number(const struct tf_thread_state *state)
{
    return tf_main_team_number(TF_ACQUIRE(state->team_slot)) ?: state->stored.index;
}

void tf_threads_end_sweep(void)
{
    FOR_EACH_THREAD (thread) {
        struct tf_thread_state *state = tf_state_of(thread);
        if (TF_LOAD(state->flags.remote) & TF_REMOTE_SWEEP)
            __atomic_fetch_and(&state->flags.remote, (uint16_t)~TF_REMOTE_SWEEP, __ATOMIC_SEQ_CST);
    }
}

static bool may_hold_dead_bins(const struct tf_thread_state *state)
{
    return state->writer.open_count && state->writer.generation != tf_buffer.generation;
}

void tf_threads_sweep(struct tf_thread_state *caller)
{
    /* The fence costs microseconds: not worth it for a few bins. */
    uint32_t few = tf_buffer.header->bin_count / 32;
    if (tf_buffer.open_count - caller->writer.open_count <= few)
        return;
    uint32_t suspects = 0;
    FOR_EACH_THREAD (thread)
        if (may_hold_dead_bins(tf_state_of(thread)))
            suspects += tf_state_of(thread)->writer.open_count;
    if (suspects <= few)
        return;

    FOR_EACH_THREAD (thread)
        if (may_hold_dead_bins(tf_state_of(thread)))
            set_remote(tf_state_of(thread), TF_REMOTE_SWEEP);
    /* Without the fence a thread that looks idle may not be, and the lock forbids waiting. Each
     * then keeps its dead bins until it next writes. */
    bool fenced = tf_fence_all_threads();
    FOR_EACH_THREAD (thread) {
        struct tf_thread_state *state = tf_state_of(thread);
        if (fenced && (TF_LOAD(state->flags.remote) & TF_REMOTE_SWEEP) && !TF_ACQUIRE(state->busy))
            tf_writer_sweep(&state->writer);
    }
    tf_threads_end_sweep();
}
