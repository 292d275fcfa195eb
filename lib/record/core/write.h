/* Writes records, and gets the bins for them. `state` is claimed throughout. */
#ifndef TF_RECORD_CORE_WRITE_H
#define TF_RECORD_CORE_WRITE_H

#include "base/hash.h"
#include "buffer/tables.h"
#include "record/core/thread.h"

/* The trailing zeros of this are the band of the record with a sequence number. Half of all are in
 * band 1 or higher, a quarter in 2 or higher, and so on, whatever period the program has. */
static inline uint64_t tf_stream_draw(uint64_t sequence)
{
    return tf_scramble(sequence) | UINT64_C(1) << 47;
}

static inline unsigned tf_band_of_draw(const struct tf_thread_state *state, uint64_t draw)
{
    return state->floor ? TF_SELECTED_BAND : (unsigned)__builtin_ctzll(draw);
}

static inline unsigned tf_stream_band(const struct tf_thread_state *state, uint64_t sequence)
{
    return tf_band_of_draw(state, tf_stream_draw(sequence));
}

/* Whether its records last outside windows. */
static inline bool tf_stream_is_open(const struct tf_thread_state *state, enum tf_stream stream,
                                     unsigned band)
{
    return band >= TF_LOAD(state->cut->stream_band[stream]);
}

/* Whether a record would be written now. Ask before filling one in. */
static inline bool tf_stream_keeps(const struct tf_thread_state *state, enum tf_stream stream,
                                   unsigned band)
{
    return (state->streams >> stream & 1) &&
           UINT64_C(1) << band >= TF_LOAD(state->end_thresholds[stream]);
}

TF_INLINE struct tf_slot *tf_slot_for(struct tf_thread_state *state, size_t partition)
{
    return &state->slots[state->slot_of[partition]];
}

/* Writes `record` if its band is kept, and in the first TF_RETAINING_STREAM_N streams does
 * tf_retain_callers. Its end is normally state->stored.now; one that is written late reaches back
 * with its span. */
TF_EXPORT bool tf_stream_write(struct tf_thread_state *state, enum tf_stream stream, unsigned band,
                               const struct tf_record *record);

/* Keeps the open calls for as long as this band of the stream is open, whatever their durations:
 * each is written to the stream as well when it ends. */
TF_EXPORT void tf_retain_callers(struct tf_thread_state *state, enum tf_stream stream,
                                 unsigned band);

/* Writes a record that no reduction drops. For rare ones only. */
void tf_write_pinned(struct tf_thread_state *state, const struct tf_record *record);

struct tf_call {
    const struct tf_path *path;
    uint64_t end, span;
    const uint64_t *attributes; /* pairs of enum tf_attribute and value */
    unsigned attribute_count;   /* of pairs: 6 at most */
    unsigned depth;
};

/* The long form of a call, straight into its bin. False if that is nearly full. */
TF_INLINE bool tf_append_call(struct tf_slot *slot, const struct tf_call *call)
{
    const uint64_t *pair = call->attributes;
    unsigned pairs = call->attribute_count;
    uint64_t end = call->end, id = call->path->code >> 5;
    uint8_t *to = tf_begin_long(slot, end, call->span, 1 + 2 * pairs, 4 + 11 * (size_t)pairs);
    if (TF_UNLIKELY(!to))
        return false;
    to = tf_put_number(to, id);
#pragma GCC unroll 3
    for (; pairs; pairs--, pair += 2) {
        *to = (uint8_t)pair[0];
        to = tf_put_number(to + 1, pair[1]);
    }
    tf_end_long(slot, to, TF_KIND_CALL, end);
    return true;
}

/* Writes a call to the partition of `row` and `weight`. */
TF_EXPORT void tf_write_call(struct tf_thread_state *state, unsigned row, uint64_t weight,
                             const struct tf_call *call);

/* Writes a call to a stream, because of tf_retain_callers. */
void tf_write_retained_call(struct tf_thread_state *state, enum tf_stream stream, unsigned band,
                            const struct tf_call *call);

/* Reduces, if no bin is free. The caller holds the buffer's lock. */
void tf_make_room(struct tf_thread_state *state);

#endif
