#include "record/core/write.h"

#include "base/assert.h"
#include "record/core/frame.h"
#include "record/core/steps.h"
#include "record/core/threads.h"
#include "reduce/census.h"
#include "reduce/reduce.h"

/* Deeper calls leave the last of the reserve to the outer ones, which end after them. */
#define OUTER_DEPTHS 32U

void tf_make_room(struct tf_thread_state *state)
{
    TF_ASSERT(TF_LOAD(tf_buffer.lock.owner) == state);
    if (!tf_reduce_is_due())
        return;
    tf_threads_sweep(state);
    tf_reduce(&state->writer,
              state->stored.kind == TF_THREAD_DEVICE ? tf_ticks() : state->stored.now);
    if (tf_buffer_is_full())
        tf_threads_notify();
}

/* Selected calls leave a quarter of the bins, so that the trace still covers the whole run. */
static void limit_pinning(void)
{
    uint64_t pinned = tf_buffer_pinned();
    uint64_t bins = tf_buffer.header->bin_count - TF_LOAD(tf_buffer.lent_count);
    if (pinned * 4 < bins * 3 || !tf_process.pinning)
        return;
    TF_STORE(tf_process.pinning, false);
    tf_count_limit(TF_LIMIT_SELECTED, 1);
    tf_threads_notify();
}

static struct tf_slot *open_bin(struct tf_writer *writer, unsigned partition, uint32_t bin,
                                uint64_t base)
{
    uint64_t bands = tf_census_fold(partition);
    unsigned shared = partition / TF_BANDS * TF_BANDS + tf_log2(bands);
    if (shared != partition)
        tf_writer_make_way(writer, shared);
    return tf_writer_open(writer, shared, bands, bin, base);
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
    tf_census_count(partition, state->stored.top->depth);
    if (partition == TF_PINNED_PARTITION || partition % TF_BANDS == TF_SELECTED_BAND)
        limit_pinning();
    tf_steps_at_refill(state);
    if (tf_buffer_keeps(partition))
        tf_make_room(state);
    bool wanted =
        partition == TF_PINNED_PARTITION || (tf_buffer_keeps(partition) && !tf_buffer_is_full());
    uint32_t bin = wanted ? tf_buffer_take() : 0;
    struct tf_slot *slot = bin ? open_bin(&state->writer, partition, bin, base) : NULL;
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
    if (tf_stream_is_open(state, stream, band))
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
    TF_ASSERT(row >= TF_FIRST_CALL_ROW && row < tf_row_count(tf_buffer.header->axes));
    TF_ASSERT(weight >= call->span && 1 + 2 * call->attribute_count <= TF_MAX_FIELDS);
    unsigned band = tf_log2(weight) | tf_buffer.header->axes.band_fold;
    bool pinned = band == TF_BANDS - 1;
    unsigned partition = pinned ? TF_PINNED_PARTITION : row * TF_BANDS + band;
    if (!pinned && (call->attribute_count ? tf_append_call(tf_slot_for(state, partition), call)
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
    if (TF_LIKELY(tf_append_call(tf_slot_for(state, partition), call)))
        return;
    struct tf_record record;
    describe(call, &record);
    if (!write_long(state, partition, &record) && tf_buffer_is_full())
        write_end(state, partition, call, &record);
}
