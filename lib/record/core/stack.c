#include "record/core/stack.h"

#include "record/core/entries.h"
#include "record/core/path.h"
#include "record/core/region.h"

/* Events closer than a tick take the next one. Only a larger lag means that the clock went back. */
#define CLOCK_SLACK 4096U

void tf_tick_at(struct tf_thread_state *state, uint64_t now)
{
    if (TF_UNLIKELY(now <= state->stored.now)) {
        if (state->stored.now - now > CLOCK_SLACK)
            tf_count_limit(TF_LIMIT_CLOCK, 1);
        now = state->stored.now + 1;
    }
    tf_advance(state, state->stored.top, now);
}

void tf_tick(struct tf_thread_state *state)
{
    tf_tick_at(state, tf_ticks());
}

void tf_retain_caller(struct tf_thread_state *state, struct tf_frame *frame,
                      const struct tf_call *call)
{
    bool shown = tf_frame_is_shown(tf_buffer.header->axes, &state->stored, frame, frame->path);
    for (unsigned stream = 0; stream < TF_RETAINING_STREAM_N; stream++) {
        unsigned retained = frame->retained[stream];
        frame->retained[stream] = 0;
        if (retained && tf_stream_is_open(state, stream, retained - 1)) {
            if (shown)
                tf_write_retained_call(state, stream, retained - 1, call);
            tf_frame_retain(frame->parent, stream, retained - 1);
        }
    }
}

static struct tf_frame *frame_above(struct tf_thread_state *state, struct tf_frame *top)
{
    if (TF_UNLIKELY(!top->child)) {
        struct tf_frame *frame = tf_entry_alloc(state, TF_NEED_FRAME);
        if (!frame)
            return NULL;
        frame->parent = top;
        frame->depth = (uint8_t)(top->parent ? top->depth + (top->depth < UINT8_MAX) : 0);
        frame->depth_row = (uint16_t)tf_depth_row(tf_buffer.header->axes, frame->depth);
        top->child = frame;
    }
    return top->child;
}

struct tf_frame *tf_frame_for(struct tf_thread_state *state, uint64_t key)
{
    struct tf_frame *top = state->stored.top, *frame = frame_above(state, top);
    struct tf_path *path = frame ? tf_path_of_call(state, top, key) : NULL;
    if (!path)
        return NULL;
    frame->path = path;
    return frame;
}

void tf_count_without_frame(struct tf_thread_state *state, uint64_t key, enum tf_limit why)
{
    TF_FETCH_ADD(tf_region_of_key(state, key)->untimed, 1);
    tf_count_limit(why, 1);
}

struct tf_frame *tf_frame_or_overflow(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                      uint64_t match)
{
    if (!(state->flags.own & TF_OWN_OVERFLOW)) {
        struct tf_frame *frame = tf_frame_for(state, key);
        if (frame)
            return frame;
        tf_set_own(state, TF_OWN_OVERFLOW, true);
        state->overflow.depth = 0;
        state->overflow.sp = sp;
        state->overflow.match = match;
    }
    state->overflow.depth++;
    tf_count_without_frame(state, key, TF_LIMIT_STACK);
    return NULL;
}

bool tf_leaves_overflow(struct tf_thread_state *state, uint64_t match, uintptr_t sp)
{
    bool is_first = match == state->overflow.match && (state->overflow.depth == 1 || match == sp);
    bool is_inside = !is_first && sp < state->overflow.sp;
    if (is_inside && state->overflow.depth > 1)
        state->overflow.depth--;
    tf_set_own(state, TF_OWN_OVERFLOW, is_inside);
    return is_first || is_inside;
}
