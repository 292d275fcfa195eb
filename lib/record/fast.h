/* The usual enter and the usual leave: no lock, no call, no atomic read-modify-write. Each either
 * does all that tf_enter or tf_leave would, or changes nothing and returns false. For the function
 * hooks on x86-64, x86_64/hooks.S does the same by hand. */
#ifndef TF_RECORD_FAST_H
#define TF_RECORD_FAST_H

#include "arch/registers.h"
#include "record/call.h"
#include "record/core/path.h"

/* `place` and `match` are what tf_enter would make of `sp` and `key`. */
TF_INLINE bool tf_enter_fast(uint64_t key, uintptr_t sp, uintptr_t place, uint64_t match)
{
    struct tf_thread_state *state = tf_self;
    if (!tf_try_claim(state, sp, 0))
        return false;
    struct tf_frame *top = state->stored.top;
    struct tf_path *path = tf_path_find(top->path->context, key);
    uint64_t now = tf_fast_ticks();
    struct tf_frame *frame = top->child;
    if (TF_UNLIKELY(!path || !frame || sp >= top->sp || now <= state->stored.now)) {
        tf_hook_end(state);
        return false;
    }
    tf_advance(state, top, now);
    tf_push(state, frame, path, place, match);
    tf_hook_end(state);
    return true;
}

/* Ends a call that has its time but does not fit its bin, and closes the thread. To start over
 * would read a later time, and so perhaps refill the bin of another band each time. */
TF_KEEPS_REGISTERS void tf_finish_fast_leave(void);

TF_INLINE bool tf_leave_fast(uintptr_t sp, uint64_t match)
{
    struct tf_thread_state *state = tf_self;
    if (!tf_try_claim(state, sp, 0))
        return false;
    struct tf_frame *frame = state->stored.top;
    if (TF_UNLIKELY(frame->match != match))
        goto decline;
    uint64_t now = tf_fast_ticks();
    if (TF_UNLIKELY(now <= state->stored.now))
        goto decline;

    tf_advance(state, frame, now);
    const struct tf_path *path = frame->path;
    uint64_t span = now - frame->start;
    uint64_t weight = tf_weight(frame, span);
    uint64_t row = (uint64_t)TF_LOAD(path->row) + frame->depth_row;
    if (weight >= TF_LOAD(state->thresholds[row])) {
        struct tf_slot *slot = &state->slots[state->slot_of[row * TF_BANDS + tf_log2(weight)]];
        if (TF_UNLIKELY(!tf_append_short(slot, path->code, path->code_bits, now, span))) {
            tf_finish_fast_leave();
            return true;
        }
    }
    tf_pop(state, frame, span, weight);
    tf_hook_end(state);
    return true;

decline:
    tf_hook_end(state);
    return false;
}

#endif
