#include "record/core/thread.h"

#include "arch/registers.h"
#include "buffer/tables.h"
#include "record/call.h"
#include "record/core/path.h"
#include "record/core/threads.h"
#include "record/lifetime.h"
#include "record/polls.h"
#include "record/selective/detail.h"

struct tf_process tf_process;

static struct tf_thread_state unborn = {.busy = 1};   /* may record once it has a location */
static struct tf_thread_state disabled = {.busy = 1}; /* does not */

_Thread_local struct tf_thread_state *tf_self __attribute__((tls_model("initial-exec"))) = &unborn;

void tf_thread_disable(void)
{
    tf_self = &disabled;
}

void tf_thread_reset(void)
{
    tf_self = &unborn;
}

bool tf_thread_is_unborn(void)
{
    return tf_self == &unborn;
}

bool tf_thread_is_nested(void)
{
    return tf_self != &unborn && tf_self != &disabled &&
           (TF_LOAD(tf_self->busy) || (TF_LOAD(tf_self->flags.remote) & TF_REMOTE_LOST));
}

void tf_thread_lose_track(void)
{
    __atomic_fetch_or(&tf_self->flags.remote, TF_REMOTE_LOST, __ATOMIC_SEQ_CST);
}

struct tf_thread_state *tf_location_new(enum tf_thread_kind kind)
{
    struct tf_header *header = tf_buffer.header;
    static uint32_t others;
    uint32_t *count = kind == TF_THREAD_PROGRAM ? &header->thread_count : &others;
    if (TF_LOAD(*count) >= TF_FIRST_OTHER_THREAD - 1024)
        return NULL;
    size_t size = (offsetof(struct tf_thread_state, writer) + tf_writer_size() + 63) & ~(size_t)63;
    struct tf_thread_state *state = tf_table_alloc(size + sizeof(struct tf_path), TF_NEED_REGION);
    if (!state)
        return NULL;

    struct tf_path *root = (struct tf_path *)((char *)state + size);
    root->context = tf_ref_of(root);
    state->root.path = root;
    state->root.sp = INTPTR_MAX;
    state->owned = 1;
    state->flags.remote = TF_REMOTE_CONFIG_CHANGED;
    state->flags.own = TF_OWN_ALIVE | (tf_clock_is_fast() ? 0 : TF_OWN_SLOW_CLOCK);
    state->detail = state->shown_detail = TF_DETAIL_FULL;
    state->stored.top = &state->root;
    state->stored.paths = root->context;
    state->stored.kind = kind;
    state->stored.first_time = state->stored.now = tf_ticks();
    state->stored.index = TF_FETCH_ADD(*count, 1) + (count == &others ? TF_FIRST_OTHER_THREAD : 0);
    tf_writer_init(&state->writer, (uint16_t)state->stored.index);
    state->slot_of = state->writer.slot_of;
    state->slots = state->writer.slots;
    /* Once the buffer is full it needs a bin of its own for the ends of its open calls. */
    TF_FETCH_ADD(tf_buffer.reserve, 1);
    tf_table_publish(&header->threads, &state->stored, &state->stored.next);
    return state;
}

enum answer { GO_ON, WAIT, STAY_OUT, GIVE_UP };

/* Does what other threads have asked for. `state` is busy. */
static enum answer attend(struct tf_thread_state *state)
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

    /* Clearing comes before reading, so news that arrives meanwhile is not lost. */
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
    enum answer answer = attend(state);
    if (answer != GO_ON)
        tf_hook_end(state);
    return answer;
}

bool tf_hook_begin_on(struct tf_thread_state *state)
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
    tf_hook_end(state);
}

struct tf_thread_state *tf_hook_begin_slowly(uintptr_t sp, bool polling)
{
    if (tf_self == &unborn && TF_ACQUIRE(tf_process.recording) && tf_image())
        tf_call_preserving(tf_lifetime_begin, NULL);
    struct tf_thread_state *state = tf_self;
    if (state == &unborn || state == &disabled)
        return NULL;

    bool abandoned = TF_LOAD(state->busy);
    if ((TF_ACQUIRE(state->flags.remote) & TF_REMOTE_LOST) ||
        (abandoned && !hook_was_abandoned(state->busy, sp)))
        return NULL;
    if (abandoned) {
        TF_STORE(state->busy, sp);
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
