/* Enter and leave: the shadow stack, in every case. Hooks that are in a hurry try fast.h first.
 * `state` is open throughout.
 *
 *   state = tf_hook_begin(sp);                       state = tf_hook_begin(sp);
 *   if (state) {                               if (state) {
 *       tf_enter(state, key, sp, binding);         tf_leave(state, key, sp, binding);
 *       tf_hook_end(state);                           tf_hook_end(state);
 *   } else                                     }
 *       tf_count_untimed(key);
 *
 * Exceptions and longjmp skip exits, and patching a function that runs gives an exit without an
 * entry. So each frame knows its place on the real stack: a call is over once the stack pointer
 * has passed it, and an exit that no frame matches is ignored. */
#ifndef TF_RECORD_CALL_H
#define TF_RECORD_CALL_H

#include "image/detail.h"
#include "record/core/thread.h"

/* How a call relates to the real stack. `sp` is always a TF_FRAME_ADDRESS(). */
enum tf_binding {
    TF_BY_FRAME,    /* `sp` is that of the called function itself, at both ends */
    TF_BY_FUNCTION, /* `sp` is that of a hook that the function calls, and it may be inlined */
    TF_BY_REGION,   /* it has no frame of its own, and ends with its caller at the latest */
};

/* What a frame's exit must do beyond the usual. */
enum tf_exit_flag {
    TF_EXIT_SHOWN = TF_FRAME_SHOWN,   /* it is written even if the thread's other calls are not */
    TF_EXIT_RETAINED = 2,             /* see tf_retain_callers */
    TF_EXIT_CHAINED = 4,              /* its caller made a tail call to it, and ends with it */
    TF_EXIT_HIDDEN = TF_FRAME_HIDDEN, /* it is never written */
    TF_EXIT_SUMMED = 16,              /* see burst.h */
    TF_EXIT_RULED = 32,               /* the thread's wish goes back to tf_frame.detail */
    TF_EXIT_PINNED = 64,              /* a rule selected it, though not the calls beneath it */
    TF_EXIT_ACTS = 128,               /* it ends a cycle of its rule */
};

/* Set in tf_frame.match while the frame has a duty, so that the fast path leaves its exit alone. */
#define TF_MATCH_SLOWLY (UINT64_C(1) << 63)

static inline void tf_frame_add_exit_flag(struct tf_frame *frame, enum tf_exit_flag duty)
{
    frame->exit_flags |= (uint8_t)duty;
    frame->match |= TF_MATCH_SLOWLY;
}

static inline void tf_frame_retain(struct tf_frame *frame, unsigned stream, unsigned band)
{
    if (frame->retained[stream] <= band) {
        frame->retained[stream] = (uint8_t)(band + 1);
        tf_frame_add_exit_flag(frame, TF_EXIT_RETAINED);
    }
}

/* The time since the last event belongs to the top call. `now` is after that event. */
TF_INLINE void tf_advance(struct tf_thread_state *state, struct tf_frame *top, uint64_t now)
{
    top->path->exclusive += now - state->stored.now;
    state->stored.now = now;
}

TF_INLINE void tf_push(struct tf_thread_state *state, struct tf_frame *frame, struct tf_path *path,
                       uintptr_t sp, uint64_t match)
{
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
    TF_IN_ORDER();
    state->stored.top = frame->parent;
    frame->parent->weight |= weight;
    frame->path->inclusive += span;
}

/* A call's weight is at least its span and its children's weights, so a kept call's callers are
 * kept. Only the highest bit counts, which makes OR a maximum.
 *
 * On the outer levels every 2nd call of a path counts double, every 8th fourfold, every 32nd
 * eightfold, and so on. So time steps that are all in one band thin out evenly instead of vanishing
 * at once, while samples of very short calls soon give way to calls that are really long. */
TF_INLINE uint64_t tf_weight(const struct tf_frame *frame, uint64_t span)
{
    const struct tf_path *path = frame->path;
    unsigned zeros = (unsigned)__builtin_ctzll(path->calls | path->inner);
    return span << (zeros + 1) / 2 | frame->weight;
}

/* Reads the clock into state->stored.now, which rises by a tick at least. */
TF_EXPORT void tf_tick(struct tf_thread_state *state);

/* Begins a call of `key`, a function's address or a struct tf_region's. Null if it gets no frame:
 * recording is off or the tables are full. Its exit is to be reported all the same. */
TF_EXPORT struct tf_frame *tf_enter(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                    enum tf_binding binding);

/* Ends that call, and any that were left open inside it. False if it has no frame. */
TF_EXPORT bool tf_leave(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                        enum tf_binding binding);

/* tf_leave in two halves, for a hook that has records or attributes to add. After the first, if
 * that is not null, the call is the top frame and state->stored.now is its end. `attributes` holds
 * `count` pairs of enum tf_attribute and value, six at most. */
TF_EXPORT struct tf_frame *tf_leave_begin(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                          enum tf_binding binding);
TF_EXPORT void tf_leave_finish(struct tf_thread_state *state, const uint64_t *attributes,
                               unsigned count);

/* Marks a `target` that is the address of a GOT entry which the jump is yet to bind. */
#define TF_TARGET_UNBOUND (UINT64_C(1) << 63)

/* The function whose frame is at `sp` is about to jump to `target`, or somewhere if that is 0. If
 * the next event enters that, it is its callee; otherwise the function has ended now. */
void tf_tail_call(struct tf_thread_state *state, uintptr_t sp, uintptr_t target);

/* A module is about to go, and with it the GOT entries that tail calls may be waiting for. */
void tf_tail_calls_expire(void);

/* Ends every call whose frame is at or below `sp`. */
void tf_unwind(struct tf_thread_state *state, uintptr_t sp);

/* Ends the top call, whose exit will never come. No tail call is pending: see tf_unwind. */
void tf_end_top_call(struct tf_thread_state *state);

/* An open call of a fiber that does not run. */
struct tf_suspended {
    uint64_t key;
    uintptr_t sp;
    bool by_frame;
    uint8_t exit_flags, wish;
};

/* The same as tf_end_top_call, for a call that is to go on later. */
void tf_suspend_top_call(struct tf_thread_state *state, struct tf_suspended *call);

/* Opens it again, on any thread, without counting it. False if there is no room. */
bool tf_resume_call(struct tf_thread_state *state, const struct tf_suspended *call);

/* Counts a call that tf_hook_begin refused, if that was because it came from inside a hook. */
TF_EXPORT void tf_count_untimed(uint64_t key);

#endif
