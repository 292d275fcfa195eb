/* The shadow stack: a frame for each open call of a thread. It knows nothing of hooks, detail
 * levels or rules, which act on it through thresholds and exit flags. `state` is claimed
 * throughout.
 *
 * tf_end_call is the one place where a call ends. Every way of leaving inlines it, but for the
 * assembly of arch/x86_64/record, which tests/unit/record/entry_points_test.c holds to it. */
#ifndef TF_RECORD_CORE_STACK_H
#define TF_RECORD_CORE_STACK_H

#include "base/assert.h"
#include "record/core/frame.h"
#include "record/core/write.h"

/* The time since the last event belongs to the top call. `now` is after that event. */
TF_INLINE void tf_advance(struct tf_thread_state *state, struct tf_frame *top, uint64_t now)
{
    TF_ASSERT(top == state->stored.top && now > state->stored.now);
    top->path->exclusive += now - state->stored.now;
    state->stored.now = now;
}

/* Advances to `time`, or by one tick if that is not later than the last event. */
static inline void tf_advance_to(struct tf_thread_state *state, uint64_t time)
{
    tf_advance(state, state->stored.top, time > state->stored.now ? time : state->stored.now + 1);
}

/* The same, but it counts a time that lies well in the past. tf_tick reads the clock for it. */
void tf_tick_at(struct tf_thread_state *state, uint64_t now);
TF_EXPORT void tf_tick(struct tf_thread_state *state);

/* The frame for the next call of `key`, with its path; or null if there is no room. */
struct tf_frame *tf_frame_for(struct tf_thread_state *state, uint64_t key);

/* The same, but a call that gets no frame is counted, as are all beneath it. */
struct tf_frame *tf_frame_or_overflow(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                      uint64_t match);

/* With TF_OWN_OVERFLOW: whether this exit is that of a call without a frame. */
bool tf_leaves_overflow(struct tf_thread_state *state, uint64_t match, uintptr_t sp);

/* Counts a call that is on no path. `state` may be null. */
void tf_count_without_frame(struct tf_thread_state *state, uint64_t key, enum tf_limit why);

/* Begins a call at state->stored.now. */
TF_INLINE void tf_push(struct tf_thread_state *state, struct tf_frame *frame, struct tf_path *path,
                       uintptr_t sp, uint64_t match)
{
    TF_ASSERT(frame->parent == state->stored.top && !frame->exit_flags);
    path->calls++;
    frame->path = path;
    frame->start = state->stored.now;
    frame->sp = sp;
    frame->match = match;
    frame->weight = state->floor;
    TF_IN_ORDER();
    state->stored.top = frame;
}

TF_INLINE void tf_pop(struct tf_thread_state *state, struct tf_frame *frame, uint64_t span,
                      uint64_t weight)
{
    TF_ASSERT(frame == state->stored.top && frame->parent && span);
    TF_IN_ORDER();
    state->stored.top = frame->parent;
    frame->parent->weight |= weight;
    frame->path->inclusive += span;
}

#define TF_DRAW_FACTOR 0x6a09e667U
#define TF_DRAW_OFFSET 0x3c6ef372U

/* A call's weight is at least its span and its children's weights, so a kept call's callers are
 * kept. Only the highest bit counts, which makes OR a maximum. Its class may add a bonus.
 *
 * Without windows, at the outer depths one call of a path in 2 counts double, one in 8 fourfold,
 * one in 32 eightfold, and so on. So time steps that are all in one band thin out instead of
 * vanishing at once, while samples of very short calls soon give way to calls that are really long.
 * The middle bits of a square of the call's number choose them: those follow no period, and are
 * cheap. */
TF_INLINE uint64_t tf_weight(const struct tf_frame *frame, uint64_t span)
{
    const struct tf_path *path = frame->path;
    uint64_t weight = span << path->bonus | frame->weight;
    if (TF_LIKELY(path->inner))
        return weight;
    uint64_t square = path->calls * TF_DRAW_FACTOR * (path->calls + TF_DRAW_OFFSET);
    unsigned zeros = (unsigned)__builtin_ctzll(square >> 32 | square << 32);
    return weight | span << (zeros + 1) / 2;
}

/* For a call without exit flags that a record in a stream stands for. It needs none of its own if
 * only a window could keep that: this ends it then. */
TF_INLINE bool tf_end_call_unwritten(struct tf_thread_state *state)
{
    struct tf_frame *frame = state->stored.top;
    uint64_t span = state->stored.now - frame->start, weight = tf_weight(frame, span);
    if (frame->weight || weight >> TF_LOAD(state->cut->band))
        return false;
    tf_pop(state, frame, span, weight);
    return true;
}

/* Which calls a copy of tf_end_call can end. The first two call no function, and are for frames
 * without exit flags. */
enum tf_leave_mode {
    TF_LEAVE_DROPPED, /* those that are only counted */
    TF_LEAVE_SHORT,   /* and those whose record fits an open bin */
    TF_LEAVE_ANY,
};

/* Passes the frame's share in tf_retain_callers on to its caller, and writes it to those streams.
 */
TF_EXPORT void tf_retain_caller(struct tf_thread_state *state, struct tf_frame *frame,
                                const struct tf_call *call);

/* Ends the top call at state->stored.now. False if `mode`, a constant, does not cover it: nothing
 * has changed then. `attributes` holds `count` pairs of enum tf_attribute and value, six at most.
 */
TF_INLINE bool tf_end_call(struct tf_thread_state *state, enum tf_leave_mode mode,
                           const uint64_t *attributes, unsigned count)
{
    struct tf_frame *frame = state->stored.top;
    TF_ASSERT(mode == TF_LEAVE_ANY || !frame->exit_flags);
    unsigned flags = mode == TF_LEAVE_ANY ? frame->exit_flags : 0;
    const struct tf_path *path = frame->path;
    uint64_t now = state->stored.now, span = now - frame->start;
    uint64_t weight = tf_weight(frame, span) | (flags & TF_EXIT_PINNED ? TF_PINNED : 0);
    size_t row = (size_t)TF_LOAD(path->row) + frame->depth_row;
    const uint64_t *thresholds = flags & TF_EXIT_SHOWN ? state->end_thresholds : state->thresholds;
    bool kept = weight >= TF_LOAD(thresholds[row]) && !(flags & TF_EXIT_HIDDEN);

    if (mode == TF_LEAVE_ANY) {
        struct tf_call call = {path, now, span, attributes, count, frame->depth};
        if (kept)
            tf_write_call(state, (unsigned)row, weight, &call);
        if (flags & TF_EXIT_RETAINED)
            tf_retain_caller(state, frame, &call);
        frame->exit_flags = 0;
    } else if (kept) {
        if (mode == TF_LEAVE_DROPPED)
            return false;
        struct tf_slot *slot = tf_slot_for(state, row * TF_BANDS + tf_log2(weight));
        struct tf_call call = {path, now, span, attributes, count, frame->depth};
        if (TF_UNLIKELY(count ? !tf_append_call(slot, &call)
                              : !tf_append_short(slot, path->code, path->code_bits, now, span)))
            return false;
    }
    tf_pop(state, frame, span, weight);
    return true;
}

#endif
