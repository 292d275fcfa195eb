#include "hooks/marks.h"

#include "record/call.h"
#include "record/core/write.h"

static void write_mark(struct tf_thread_state *state, struct tf_region *name, enum tf_stream stream,
                       enum tf_kind kind, uint64_t value)
{
    unsigned band = tf_stream_band(state, TF_FETCH_ADD(name->sequence, 1));
    if (!tf_stream_keeps(state, stream, band))
        return;
    tf_tick(state);
    struct tf_record record;
    record.end = state->stored.now;
    record.span = 0;
    record.kind = kind;
    record.count = 2;
    record.fields[0] = name->id;
    record.fields[1] = value;
    tf_stream_write(state, stream, band, &record);
}

void tf_write_marker(struct tf_thread_state *state, struct tf_region *name, const int64_t *value)
{
    write_mark(state, name, TF_STREAM_MARKER, TF_KIND_MARKER, value ? tf_zigzag(*value) + 1 : 0);
}

void tf_write_counter(struct tf_thread_state *state, struct tf_region *name, uint64_t double_bits)
{
    /* A round number ends in zeros, which take no room once they are the high bytes. */
    write_mark(state, name, TF_STREAM_METRIC, TF_KIND_COUNTER, __builtin_bswap64(double_bits));
}
