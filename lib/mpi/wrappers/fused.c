#include "mpi/wrappers/fused.h"

#include <string.h>
#include <sys/param.h>

/* The longest varints of a region, the flags, a communicator, a rank and two endpoints. */
#define MOST_BYTES (4 + 1 + 10 + 5 + 2 * (5 + 5 + 10 + 10 + 5))

/* Which endpoints a record has. */
enum { FIRST = 1, SECOND = 2 };

/* Passes each field to `PUT`, in the order of enum tf_fused_field. */
#define EACH_FIELD(PUT, frame, fused, which)                                                       \
    const struct tf_mpi_route *first = (fused)->first, *second = (fused)->second;                  \
    PUT((frame)->path->code >> 5);                                                                 \
    PUT((fused)->flags &TF_MPI_STORED_FLAGS);                                                      \
    PUT(first->comm);                                                                              \
    PUT(first->world_rank);                                                                        \
    EACH_ENDPOINT_FIELD(PUT, first, (which) & FIRST);                                              \
    if ((which) & SECOND) {                                                                        \
        EACH_ENDPOINT_FIELD(PUT, second, true);                                                    \
    }

#define EACH_ENDPOINT_FIELD(PUT, route, is_kept)                                                   \
    PUT((uint32_t)(route)->peer);                                                                  \
    PUT((uint32_t)(route)->tag);                                                                   \
    PUT((route)->bytes);                                                                           \
    PUT((is_kept) ? (route)->number : 0);                                                          \
    PUT((is_kept) ? tf_mpi_checksum(route) : 0)

/* False unless the bin has room for the longest such record. */
TF_INLINE bool append(struct tf_slot *slot, const struct tf_frame *frame, uint64_t end,
                      const struct tf_mpi_fused *fused, unsigned which)
{
    unsigned count = which & SECOND ? TF_FUSED_FIELD_N : TF_FUSED_SECOND;
    uint8_t *to = tf_begin_long(slot, end, end - frame->start, count, MOST_BYTES);
    if (TF_UNLIKELY(!to))
        return false;
#define ENCODE(value) to = tf_put_number(to, value)
    EACH_FIELD(ENCODE, frame, fused, which)
    tf_end_long(slot, to, TF_KIND_FUSED, end);
    return true;
}

/* For the last bytes of a bin, which take it if it fits, and for a new bin. */
__attribute__((noinline)) static void write_slowly(struct tf_thread_state *state, unsigned band,
                                                   const struct tf_frame *frame,
                                                   const struct tf_mpi_fused *fused, unsigned which)
{
    uint64_t end = state->stored.now;
    struct tf_slot *slot = tf_slot_for(state, TF_STREAM_MESSAGE * TF_BANDS + band);
    uint8_t bytes[TF_MIN_BIN_SIZE];
    struct tf_slot spare = {.cursor = bytes, .limit = bytes + sizeof bytes - 7, .end = slot->end};
    if (slot->cursor < slot->limit && append(&spare, frame, end, fused, which) &&
        spare.cursor - bytes <= slot->limit - slot->cursor + 6) {
        size_t size = (size_t)(spare.cursor - bytes);
        memcpy(slot->cursor + 1, bytes + 1, size - 1);
        tf_end_long(slot, slot->cursor + size, TF_KIND_FUSED, end);
        return;
    }
    struct tf_record record = {.end = end, .span = end - frame->start, .kind = TF_KIND_FUSED};
#define STORE(value) record.fields[record.count++] = (value)
    EACH_FIELD(STORE, frame, fused, which)
    tf_stream_write(state, TF_STREAM_MESSAGE, band, &record);
}

/* It retains the top call. */
TF_INLINE void write_to_band(struct tf_thread_state *state, unsigned band,
                             const struct tf_frame *frame, const struct tf_mpi_fused *fused,
                             unsigned which)
{
    struct tf_slot *slot = tf_slot_for(state, TF_STREAM_MESSAGE * TF_BANDS + band);
    if (TF_UNLIKELY(!append(slot, frame, state->stored.now, fused, which)))
        write_slowly(state, band, frame, fused, which);
    if (tf_stream_is_open(state, TF_STREAM_MESSAGE, band))
        tf_frame_retain(state->stored.top, TF_STREAM_MESSAGE, band);
}

/* Defines the communicator. It strikes out the endpoints that cannot be written on it. */
static void check_comm(struct tf_thread_state *state, struct tf_mpi_fused *fused)
{
    struct tf_mpi_comm *comm = fused->comm;
    enum tf_mpi_kind kind = fused->flags & TF_FUSED_SENDS ? TF_KIND_SEND : TF_KIND_RECEIVE;
    uint64_t *kept = &fused->first_kept;
    for (unsigned i = 0; i < 2; i++, kept = &fused->second_kept, kind = TF_KIND_SEND) {
        unsigned band = tf_band_of_draw(state, *kept);
        if (*kept && ((comm->unnumbered >> kind & 1) ||
                      !tf_mpi_define_comm(state, comm, TF_STREAM_MESSAGE, band)))
            *kept = 0;
    }
}

void tf_mpi_write_fused(struct tf_mpi_call *call, struct tf_mpi_fused *fused)
{
    struct tf_thread_state *state = call->state;
    /* It began during a burst, so the timeline has no place for it. */
    if (TF_UNLIKELY(state->stored.top->exit_flags & TF_EXIT_HIDDEN))
        return;
    if (fused->comm->serial | fused->comm->unnumbered)
        check_comm(state, fused);

    /* A plain call ends first, so that it is its caller that the record retains. Any other gets a
     * copy in the stream after all, which the flush skips. */
    const struct tf_frame *frame = state->stored.top;
    uint64_t first = fused->first_kept, second = fused->second_kept;
    if (TF_LIKELY(tf_wrapper_is_plain(state) && !call->shows_caller)) {
        if (!((first | second) && tf_end_call_unwritten(state)) &&
            TF_UNLIKELY(!tf_mpi_leave_quickly(call)))
            tf_mpi_leave_slowly(call);
        call->state = NULL;
    }
    if (first && (first ^ (first - 1)) == (second ^ (second - 1))) { /* they are in one band */
        write_to_band(state, tf_band_of_draw(state, first), frame, fused, FIRST | SECOND);
    } else {
        if (first)
            write_to_band(state, tf_band_of_draw(state, first), frame, fused, FIRST);
        if (second)
            write_to_band(state, tf_band_of_draw(state, second), frame, fused, SECOND);
    }
    if (!call->state)
        tf_release(state);
}
