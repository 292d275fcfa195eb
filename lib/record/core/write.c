#include "record/core/write.h"

#include "record/call.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"
#include "reduce/reduce.h"

#define ENTRY_SIZE 64U
#define SHORTEST_RUN 8U
#define LONGEST_RUN 64U

/* Deeper calls leave the last of the reserve to the outer ones, which end after them. */
#define OUTER_DEPTHS 32U

/* The lock is held. */
static void make_room(struct tf_thread_state *state)
{
    if (tf_buffer_room() || tf_buffer_is_full())
        return;
    tf_threads_sweep(state);
    tf_reduce(&state->writer, state->stored.now);
    if (tf_buffer_is_full())
        tf_threads_notify();
}

/* Selected calls leave a quarter of the bins, so that the trace still covers the whole run. */
static void limit_pinning(void)
{
    uint64_t pinned = tf_buffer.sealed[TF_PINNED_ROW];
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        pinned += tf_buffer.chains[stream * TF_BANDS + TF_SELECTED_BAND].count;
    if (pinned * 4 >= (uint64_t)(tf_buffer.header->bin_count - TF_LOAD(tf_buffer.lent_count)) * 3)
        tf_detail_stop_pinning();
}

/* Opens a new bin for `partition`. Null if that is closed or the buffer is full. */
static struct tf_slot *refill(struct tf_thread_state *state, unsigned partition, uint64_t base)
{
    if (!tf_lock(&tf_buffer.lock, state)) {
        tf_count_limit(TF_LIMIT_RECORDS, 1);
        return NULL;
    }
    tf_writer_sweep(&state->writer);
    tf_writer_make_way(&state->writer, partition);
    if (partition == TF_PINNED_PARTITION || partition % TF_BANDS == TF_SELECTED_BAND)
        limit_pinning();
    if (tf_buffer_keeps(partition))
        make_room(state);
    bool wanted =
        partition == TF_PINNED_PARTITION || (tf_buffer_keeps(partition) && !tf_buffer_is_full());
    uint32_t bin = wanted ? tf_buffer_take() : 0;
    struct tf_slot *slot = bin ? tf_writer_open(&state->writer, partition, bin, base) : NULL;
    tf_unlock(&tf_buffer.lock);
    if (wanted && !bin)
        tf_count_limit(TF_LIMIT_RECORDS, 1);
    return slot;
}

static bool write_long(struct tf_thread_state *state, unsigned partition,
                       const struct tf_record *record)
{
    if (TF_LIKELY(tf_append_long(tf_slot_for(state, partition), record)))
        return true;
    struct tf_slot *slot = refill(state, partition, record->end);
    return slot && tf_append_long(slot, record);
}

void tf_write_pinned(struct tf_thread_state *state, const struct tf_record *record)
{
    if (!tf_buffer_is_full())
        write_long(state, TF_PINNED_PARTITION, record);
}

void tf_retain_callers(struct tf_thread_state *state, enum tf_stream stream, unsigned band)
{
    tf_frame_retain(state->stored.top, stream, band);
}

bool tf_stream_write(struct tf_thread_state *state, enum tf_stream stream, unsigned band,
                     const struct tf_record *record)
{
    if (!tf_stream_keeps(state, stream, band) ||
        !write_long(state, stream * TF_BANDS + band, record))
        return false;
    if (stream < TF_RETAINING_STREAM_N)
        tf_retain_callers(state, stream, band);
    return true;
}

static void describe(const struct tf_call *call, struct tf_record *record)
{
    record->end = call->end;
    record->span = call->span;
    record->kind = TF_KIND_CALL;
    record->count = 1 + 2 * call->attribute_count;
    record->fields[0] = call->path->code >> 5;
    for (unsigned i = 1; i < record->count; i++)
        record->fields[i] = call->attributes[i - 1];
}

/* What describe and tf_append_long would write, unless the bin is nearly full. */
TF_INLINE bool append_call(struct tf_slot *slot, const struct tf_call *call)
{
    const uint64_t *pair = call->attributes;
    unsigned pairs = call->attribute_count;
    uint64_t end = call->end, id = call->path->code >> 5;
    uint8_t *to = tf_begin_long(slot, end, call->span, 1 + 2 * pairs);
    if (TF_UNLIKELY(!to))
        return false;
    for (to = tf_put_number(to, id); pairs; pairs--, pair += 2) {
        *to = (uint8_t)pair[0];
        to = tf_put_number(to + 1, pair[1]);
    }
    tf_end_long(slot, to, TF_KIND_CALL, end);
    return true;
}

static bool write_short(struct tf_thread_state *state, unsigned partition,
                        const struct tf_call *call)
{
    const struct tf_path *path = call->path;
    struct tf_slot *slot = tf_slot_for(state, partition);
    if (slot->cursor >= slot->limit && !(slot = refill(state, partition, call->end)))
        return false;
    return tf_append_short(slot, path->code, path->code_bits, call->end, call->span);
}

/* A call that finds the buffer full was open when it filled, and has children in it. */
static void write_end(struct tf_thread_state *state, unsigned partition, const struct tf_call *call,
                      const struct tf_record *record)
{
    if (!tf_lock(&tf_buffer.lock, state))
        return;
    bool wanted = tf_buffer_keeps(partition);
    bool scarce = tf_buffer_unused() < TF_LOAD(tf_buffer.reserve) / 2;
    tf_unlock(&tf_buffer.lock);
    if (wanted && scarce && call->depth >= OUTER_DEPTHS)
        tf_count_limit(TF_LIMIT_RECORDS, 1);
    else if (wanted)
        write_long(state, TF_PINNED_PARTITION, record);
}

void tf_write_call(struct tf_thread_state *state, unsigned row, uint64_t weight,
                   const struct tf_call *call)
{
    unsigned band = tf_log2(weight) | tf_buffer.header->axes.band_fold;
    bool pinned = band == TF_BANDS - 1;
    unsigned partition = pinned ? TF_PINNED_PARTITION : row * TF_BANDS + band;
    if (!pinned && (call->attribute_count ? append_call(tf_slot_for(state, partition), call)
                                          : write_short(state, partition, call)))
        return;
    struct tf_record record;
    describe(call, &record);
    if ((pinned && tf_buffer_is_full()) ||
        (!write_long(state, partition, &record) && tf_buffer_is_full()))
        write_end(state, partition, call, &record);
}

void tf_write_retained_call(struct tf_thread_state *state, enum tf_stream stream, unsigned band,
                            const struct tf_call *call)
{
    unsigned partition = stream * TF_BANDS + band;
    if (TF_LIKELY(append_call(tf_slot_for(state, partition), call)))
        return;
    struct tf_record record;
    describe(call, &record);
    if (!write_long(state, partition, &record) && tf_buffer_is_full())
        write_end(state, partition, call, &record);
}

/* Paths may take an eighth of the bins, and entries without a fallback another. A tf_ref reaches
 * 4 GiB; a larger buffer has tables enough. */
static bool may_borrow(enum tf_need need)
{
    const struct tf_header *header = tf_buffer.header;
    uint32_t share = header->bin_count / (need == TF_NEED_PATH ? 8 : 4);
    return TF_LOAD(tf_buffer.lent_count) < share && header->size <= UINT32_MAX &&
           !tf_buffer_is_full();
}

static void borrow_bin(struct tf_thread_state *state)
{
    if (!tf_lock(&tf_buffer.lock, state))
        return;
    make_room(state);
    uint32_t number = tf_buffer_room() ? tf_buffer_take() : 0;
    if (number) {
        TF_FETCH_ADD(tf_buffer.lent_count, 1);
        struct tf_bin *bin = tf_bin_at(number);
        bin->records[0] = 0;
        TF_IN_ORDER();
        bin->partition = TF_TABLE_PARTITION;
        bin->next = tf_buffer.lent_head;
        tf_buffer.lent_head = number;
        state->spare = (char *)bin;
        state->spare_count = tf_buffer.bin_size / ENTRY_SIZE - 1;
    }
    tf_unlock(&tf_buffer.lock);
}

/* A cache line each is not enough to keep threads apart: a core prefetches the neighbours of the
 * lines that it uses. So while there is plenty of room, a thread takes its entries in runs. */
static void *take_from_run(struct tf_thread_state *state)
{
    if (!state->run.left) {
        if (TF_LOAD(tf_buffer.header->thread_count) < 2)
            return NULL;
        uint32_t size = state->run.size ? 2 * state->run.size : SHORTEST_RUN;
        size = size < LONGEST_RUN ? size : LONGEST_RUN;
        state->run.start = tf_table_alloc((size_t)size * ENTRY_SIZE, TF_NEED_SPEED);
        if (!state->run.start)
            return NULL;
        TF_IN_ORDER();
        state->run.left = state->run.size = size;
    }
    return state->run.start + (size_t)--state->run.left * ENTRY_SIZE;
}

void *tf_entry_alloc(struct tf_thread_state *state, enum tf_need need)
{
    uint64_t *entry = state ? take_from_run(state) : NULL;
    if (entry)
        return entry;
    /* Samples reach every function of every library, and must leave room for exact hooks. */
    bool sampled = state && state->stored.kind == TF_THREAD_SAMPLES;
    entry = tf_table_alloc(ENTRY_SIZE, sampled ? TF_NEED_SAMPLE : need);
    if (entry || !state || !may_borrow(need))
        return entry;
    if (!state->spare_count)
        borrow_bin(state);
    if (!state->spare_count)
        return NULL;
    entry = (uint64_t *)(state->spare + (size_t)state->spare_count-- * ENTRY_SIZE);
    for (unsigned i = 0; i < ENTRY_SIZE / sizeof *entry; i++)
        entry[i] = 0;
    return entry;
}
