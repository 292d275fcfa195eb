/* Enter and leave in every case: which frame an exit belongs to, tail calls, and calls whose exit
 * never comes. Hooks try fast.h first, and come here through hooks/hook.h. `state` is claimed
 * throughout.
 *
 * Exceptions and longjmp skip exits, and patching a function that runs gives an exit without an
 * entry. So each frame knows its place on the real stack: a call is over once the stack pointer
 * has passed it, and an exit that no frame matches is ignored. */
#ifndef TF_RECORD_CALL_H
#define TF_RECORD_CALL_H

#include "record/core/stack.h"

/* How a call relates to the real stack. `sp` is always a TF_FRAME_ADDRESS(). */
enum tf_binding {
    TF_BY_FRAME,    /* `sp` is that of the called function itself, at both ends */
    TF_BY_FUNCTION, /* `sp` is that of a hook that the function calls, and it may be inlined */
    TF_BY_REGION,   /* it has no frame of its own, and ends with its caller at the latest */
};

/* Ends the calls that the beginning of this one shows to be over. True if it is instead the target
 * of the top call's tail call. tf_enter begins with this. */
bool tf_end_calls_before(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                         enum tf_binding binding);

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

/* For a wrapper whose frame is at `sp` and that is no call itself. If the top call has jumped to
 * it, that call goes on, until the wrapper ends it with tf_unwind. */
static inline void tf_tail_call_continue(struct tf_thread_state *state, uintptr_t sp)
{
    if (state->stored.top->sp == sp && *(const uintptr_t *)sp == state->tail.return_address)
        tf_set_own(state, TF_OWN_TAIL, false);
}

/* A module is about to go, and with it the GOT entries that tail calls may be waiting for. */
void tf_tail_calls_expire(void);

/* Ends every call whose frame is at or below `sp`. */
void tf_unwind(struct tf_thread_state *state, uintptr_t sp);

/* Ends the top call, whose exit will never come. No tail call is pending: see tf_unwind. */
void tf_end_top_call(struct tf_thread_state *state);

/* Counts a call for which the thread could not be claimed, if that was because it came from inside
 * a hook. */
TF_EXPORT void tf_count_untimed(uint64_t key);

#endif
