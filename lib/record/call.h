/* Enter and leave: the shadow stack, in every case. Hooks that are in a hurry try fast.h first.
 * `local` is open throughout.
 *
 *   local = tf_open(sp);                       local = tf_open(sp);
 *   if (local) {                               if (local) {
 *       tf_enter(local, key, sp, binding);         tf_leave(local, key, sp, binding);
 *       tf_close(local);                           tf_close(local);
 *   } else                                     }
 *       tf_count_untimed(key);
 *
 * Exceptions and longjmp skip exits, and patching a function that runs gives an exit without an
 * entry. So each frame knows its place on the real stack: a call is over once the stack pointer
 * has passed it, and an exit that no frame matches is ignored. */
#ifndef TF_RECORD_CALL_H
#define TF_RECORD_CALL_H

#include "image/detail.h"
#include "record/thread.h"

/* How a call relates to the real stack. `sp` is always a TF_FRAME_ADDRESS(). */
enum tf_binding {
    TF_BY_FRAME,    /* `sp` is that of the called function itself, at both ends */
    TF_BY_FUNCTION, /* `sp` is that of a hook that the function calls, and it may be inlined */
    TF_BY_REGION,   /* it has no frame of its own, and ends with its caller at the latest */
};

/* What a frame's exit must do beyond the usual. */
enum tf_duty {
    TF_DUTY_END = TF_FRAME_SHOWN,     /* it is written even if the thread's other calls are not */
    TF_DUTY_TIES = 2,                 /* see tf_tie */
    TF_DUTY_CHAINED = 4,              /* its caller made a tail call to it, and ends with it */
    TF_DUTY_HIDDEN = TF_FRAME_HIDDEN, /* it is never written */
    TF_DUTY_SUMMED = 16,              /* see burst.h */
    TF_DUTY_RULED = 32,               /* the thread's wish goes back to tf_frame.detail */
    TF_DUTY_PINNED = 64,              /* a rule selected it, though not the calls beneath it */
    TF_DUTY_ACTS = 128,               /* it ends a cycle of its rule */
};

/* Set in tf_frame.match while the frame has a duty, so that the fast path leaves its exit alone. */
#define TF_MATCH_SLOWLY (UINT64_C(1) << 63)

static inline void tf_frame_add_duty(struct tf_frame *frame, enum tf_duty duty)
{
    frame->duties |= (uint8_t)duty;
    frame->match |= TF_MATCH_SLOWLY;
}

static inline void tf_frame_tie(struct tf_frame *frame, unsigned stream, unsigned band)
{
    if (frame->ties[stream] <= band) {
        frame->ties[stream] = (uint8_t)(band + 1);
        tf_frame_add_duty(frame, TF_DUTY_TIES);
    }
}

/* The time since the last event belongs to the top call. `now` is after that event. */
TF_INLINE void tf_advance(struct tf_local *local, struct tf_frame *top, uint64_t now)
{
    top->path->exclusive += now - local->stored.now;
    local->stored.now = now;
}

TF_INLINE void tf_push(struct tf_local *local, struct tf_frame *frame, struct tf_path *path,
                       uintptr_t sp, uint64_t match)
{
    path->calls++;
    frame->path = path;
    frame->start = local->stored.now;
    frame->sp = sp;
    frame->match = match;
    frame->weight = local->floor;
    TF_IN_ORDER();
    local->stored.top = frame;
}

TF_INLINE void tf_pop(struct tf_local *local, struct tf_frame *frame, uint64_t span,
                      uint64_t weight)
{
    TF_IN_ORDER();
    local->stored.top = frame->parent;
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

/* Reads the clock into local->stored.now, which rises by a tick at least. */
TF_EXPORT void tf_tick(struct tf_local *local);

/* Begins a call of `key`, a function's address or a struct tf_region's. Null if it gets no frame:
 * recording is off or the tables are full. Its exit is to be reported all the same. */
TF_EXPORT struct tf_frame *tf_enter(struct tf_local *local, uint64_t key, uintptr_t sp,
                                    enum tf_binding binding);

/* Ends that call, and any that were left open inside it. False if it has no frame. */
TF_EXPORT bool tf_leave(struct tf_local *local, uint64_t key, uintptr_t sp,
                        enum tf_binding binding);

/* tf_leave in two halves, for a hook that has records or attributes to add. After the first, if
 * that is not null, the call is the top frame and local->stored.now is its end. `attributes` holds
 * `count` pairs of enum tf_attribute and value, six at most. */
TF_EXPORT struct tf_frame *tf_leave_begin(struct tf_local *local, uint64_t key, uintptr_t sp,
                                          enum tf_binding binding);
TF_EXPORT void tf_leave_finish(struct tf_local *local, const uint64_t *attributes, unsigned count);

/* Marks a `target` that is the address of a GOT entry which the jump is yet to bind. */
#define TF_TARGET_UNBOUND (UINT64_C(1) << 63)

/* The function whose frame is at `sp` is about to jump to `target`, or somewhere if that is 0. If
 * the next event enters that, it is its callee; otherwise the function has ended now. */
void tf_tail_call(struct tf_local *local, uintptr_t sp, uintptr_t target);

/* A module is about to go, and with it the GOT entries that tail calls may be waiting for. */
void tf_tail_calls_expire(void);

/* Ends every call whose frame is at or below `sp`. */
void tf_unwind(struct tf_local *local, uintptr_t sp);

/* Ends the top call, whose exit will never come. No tail call is pending: see tf_unwind. */
void tf_end_top_call(struct tf_local *local);

/* An open call of a fiber that does not run. */
struct tf_suspended {
    uint64_t key;
    uintptr_t sp;
    bool by_frame;
    uint8_t duties, wish;
};

/* The same as tf_end_top_call, for a call that is to go on later. */
void tf_suspend_top_call(struct tf_local *local, struct tf_suspended *call);

/* Opens it again, on any thread, without counting it. False if there is no room. */
bool tf_resume_call(struct tf_local *local, const struct tf_suspended *call);

/* Counts a call that tf_open refused, if that was because it came from inside a hook. */
TF_EXPORT void tf_count_untimed(uint64_t key);

#endif
