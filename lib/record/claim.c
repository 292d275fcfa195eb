#include "record/claim.h"

#include "arch/registers.h"
#include "buffer/tables.h"
#include "record/core/location.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"
#include "record/selective/polls.h"

enum answer {
    GO_ON,
    WAIT,     /* another thread holds it */
    STAY_OUT, /* this event is not recorded */
    GIVE_UP,  /* nor is any later one */
};

/* Does what other threads have asked for. `state` is busy. */
static enum answer serve_requests(struct tf_thread_state *state)
{
    if (!(state->flags.own & TF_OWN_ALIVE))
        return GIVE_UP;
    uint16_t remote = TF_ACQUIRE(state->flags.remote);
    if (remote & TF_REMOTE_LOST)
        return STAY_OUT;
    if (remote & TF_REMOTE_SWEEP)
        return WAIT;
    if (!(remote & TF_REMOTE_CONFIG_CHANGED))
        return GO_ON;

    /* Clearing comes before reading, so a change that comes meanwhile is not lost. */
    __atomic_fetch_and(&state->flags.remote, (uint16_t)~TF_REMOTE_CONFIG_CHANGED, __ATOMIC_SEQ_CST);
    bool recording = TF_ACQUIRE(tf_process.recording);
    if (!recording || TF_ACQUIRE(tf_process.held)) {
        __atomic_fetch_or(&state->flags.remote, TF_REMOTE_CONFIG_CHANGED, __ATOMIC_SEQ_CST);
        return recording ? WAIT : GIVE_UP;
    }
    state->saw_full = tf_buffer_is_full();
    tf_detail_refresh(state);
    return GO_ON;
}

static enum answer claim(struct tf_thread_state *state, uintptr_t sp)
{
    TF_STORE(state->busy, sp);
    TF_IN_ORDER();
    enum answer answer = serve_requests(state);
    if (answer != GO_ON)
        tf_release(state);
    return answer;
}

bool tf_claim_location(struct tf_thread_state *state)
{
    return !TF_LOAD(state->busy) && claim(state, 1) == GO_ON;
}

/* A signal handler that interrupts a hook runs below it on the stack, or on the signal stack. From
 * anywhere else, the handler has jumped out, and the hook will never go on. */
static bool hook_was_abandoned(uintptr_t hook_sp, uintptr_t sp)
{
    struct tf_signal_stack stack = tf_signal_stack();
    bool hook_on_signal_stack = hook_sp >= stack.low && hook_sp < stack.high;
    bool on_signal_stack = sp >= stack.low && sp < stack.high;
    return hook_on_signal_stack == on_signal_stack ? sp >= hook_sp : hook_on_signal_stack;
}

static void clean_up_after_hook(struct tf_thread_state *state)
{
    if (TF_LOAD(tf_buffer.lock.owner) == state)
        tf_threads_end_sweep();
    else if (!tf_lock(&tf_buffer.lock, state))
        return;
    /* A slot's cursor and time may disagree. */
    tf_writer_seal_all(&state->writer);
    tf_unlock(&tf_buffer.lock);
}

void tf_thread_abandon_hook(void)
{
    struct tf_thread_state *state = tf_self;
    if (!tf_thread_is_nested())
        return;
    if (TF_LOAD(tf_buffer.lock.owner) == state)
        clean_up_after_hook(state);
    /* Nothing more is written here, since the hook may have left a slot half changed. */
    tf_thread_disable();
    state->thresholds = NULL;
    state->callers = NULL;
    tf_release(state);
}

struct tf_thread_state *tf_claim_slowly(uintptr_t sp, bool polling)
{
    if (tf_thread_is_new() && TF_ACQUIRE(tf_process.recording) && tf_image())
        tf_call_preserving(tf_location_attach, NULL);
    if (!tf_thread_records())
        return NULL;
    struct tf_thread_state *state = tf_self;

    bool abandoned = TF_LOAD(state->busy);
    if ((TF_ACQUIRE(state->flags.remote) & TF_REMOTE_LOST) ||
        (abandoned && !hook_was_abandoned(state->busy, sp)))
        return NULL;
    if (abandoned) {
        TF_STORE(state->busy, sp);
        state->callers = NULL;
        clean_up_after_hook(state);
        /* If the hook had written its call's record, that call now gets a second. */
        tf_count_limit(TF_LIMIT_SPLIT, 1);
    }

    enum answer answer;
    for (unsigned rounds = 0; (answer = claim(state, sp)) == WAIT;) {
        if (!tf_wait_a_little(&rounds)) {
            tf_count_limit(TF_LIMIT_RECORDS, 1);
            return NULL;
        }
    }
    if (answer == GIVE_UP)
        tf_thread_disable();
    if (answer != GO_ON)
        return NULL;
    if (!polling)
        tf_polls_write(state);
    return state;
}
