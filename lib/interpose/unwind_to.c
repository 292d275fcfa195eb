#include "interpose/unwind_to.h"

#include "buffer/tables.h"
#include "hooks/gcc/entry.h"
#include "hooks/hook.h"

static void end_calls_between(struct tf_thread_state *state, uintptr_t low, uintptr_t high)
{
    while (state->stored.top->sp >= low && state->stored.top->sp < high) {
        tf_end_top_call(state);
        state->cut_calls++;
    }
}

/* A function that calls setjmp is never inlined, so it is the outermost with its stack pointer. */
static void end_inlined_calls(struct tf_thread_state *state, uintptr_t sp)
{
    const struct tf_frame *first = NULL;
    for (const struct tf_frame *frame = state->stored.top; frame->sp == sp; frame = frame->parent) {
        const struct tf_region *region = tf_at(frame->path->region);
        if (frame->parent->sp == sp && region->class_ == TF_CLASS_FUNCTION)
            first = frame;
    }
    while (first && state->stored.top != first->parent)
        tf_end_top_call(state);
}

/* The jump goes from `here` to `sp`. Either may lie on the signal stack. */
static void end_skipped_calls(struct tf_thread_state *state, uintptr_t here, uintptr_t sp)
{
    if (here < sp && state->stored.top->sp >= here) {
        end_calls_between(state, here, sp);
        return;
    }
    struct tf_signal_stack stack = tf_signal_stack();
    bool stays_on_signal_stack = sp >= stack.low && sp < stack.high;
    if (stack.in_use)
        end_calls_between(state, stack.low, stays_on_signal_stack ? sp : stack.high);
    /* Any other jump downwards goes to a stack that we know nothing of. */
    if (stack.in_use ? !stays_on_signal_stack : here < sp)
        end_calls_between(state, 0, sp);
}

void tf_unwind_to(uintptr_t sp, bool at_setjmp)
{
    tf_instrument_unwind_to(sp);
    /* Null on a thread that has no location, and is not to get one for this. */
    if (!tf_self->stored.top)
        return;
    /* A hook below `sp` has been interrupted by a signal, and will never go on. */
    struct tf_thread_state *state = tf_hook_begin(sp - sizeof(void *));
    if (!state)
        return;
    tf_unwind(state, 0);
    if (sp > state->overflow.sp)
        tf_set_own(state, TF_OWN_OVERFLOW, false);
    end_skipped_calls(state, TF_FRAME_ADDRESS(), sp);
    if (at_setjmp)
        end_inlined_calls(state, sp);
    tf_release(state); /* a rule's actions wait for the next event: this may be a signal's stack */
}
