#include "record/core/thread.h"

#include "buffer/tables.h"

struct tf_process tf_process;
uint8_t tf_detail_caps[TF_CLASS_N];

static struct tf_thread_state new_thread = {.busy = 1}; /* may record once it has a location */
static struct tf_thread_state disabled = {.busy = 1};   /* does not */

_Thread_local struct tf_thread_state *tf_self __attribute__((tls_model("initial-exec"))) =
    &new_thread;

void tf_thread_disable(void)
{
    tf_self = &disabled;
}

void tf_thread_reset(void)
{
    tf_self = &new_thread;
}

bool tf_thread_is_new(void)
{
    return tf_self == &new_thread;
}

bool tf_thread_records(void)
{
    return tf_self != &new_thread && tf_self != &disabled;
}

bool tf_thread_is_nested(void)
{
    return tf_thread_records() &&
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
    state->cut = &header->cut;
    state->flags.remote = TF_REMOTE_CONFIG_CHANGED;
    state->flags.own = TF_OWN_ALIVE | (tf_clock_is_fast() ? 0 : TF_OWN_SLOW_CLOCK);
    state->detail = state->shown_detail = TF_DETAIL_FULL;
    state->stored.top = &state->root;
    state->stored.paths = root->context;
    state->stored.kind = kind;
    /* A device's first call has run before its location is made. */
    state->stored.first_time = state->stored.now =
        kind == TF_THREAD_DEVICE ? header->clock.start.ticks : tf_ticks();
    state->stored.index = TF_FETCH_ADD(*count, 1) + (count == &others ? TF_FIRST_OTHER_THREAD : 0);
    tf_writer_init(&state->writer, (uint16_t)state->stored.index);
    state->slot_of = state->writer.slot_of;
    state->slots = state->writer.slots;
    /* Once the buffer is full it needs a bin of its own for the ends of its open calls. */
    TF_FETCH_ADD(tf_buffer.reserve, 1);
    tf_table_publish(&header->threads, &state->stored, &state->stored.next);
    return state;
}
