#include "record/call.h"

#include "process/children.h"
#include "process/module.h"
#include "record/core/path.h"
#include "record/core/region.h"
#include "record/core/steps.h"
#include "record/selective/selective.h"

/* A chain of tail calls may be a loop, so it is shown only up to this length. */
#define MAX_CHAIN 8U

/* A function's key is an address among its first bytes. */
#define ENTRY_BYTES 16U

/* Ends the top call at state->stored.now. True if its caller ends with it. */
static bool end_top(struct tf_thread_state *state, const uint64_t *attributes, unsigned count)
{
    if (TF_UNLIKELY(state->flags.own & TF_OWN_SELECTIVE))
        tf_selective_before_leave(state);
    const struct tf_frame *frame = state->stored.top;
    unsigned exit_flags = frame->exit_flags;
    tf_end_call(state, TF_LEAVE_ANY, attributes, count);
    if (TF_UNLIKELY(exit_flags & TF_EXIT_RULED))
        tf_selective_after_leave(state, frame, exit_flags);
    return exit_flags & TF_EXIT_CHAINED;
}

static void end_chain(struct tf_thread_state *state, const uint64_t *attributes, unsigned count)
{
    for (bool chained = end_top(state, attributes, count); chained;) {
        tf_advance_to(state, 0);
        chained = end_top(state, NULL, 0);
    }
}

void tf_end_top_call(struct tf_thread_state *state)
{
    tf_tick(state);
    end_top(state, NULL, 0);
}

/* The top call's tail call went where no hook sees it. */
static void end_tail(struct tf_thread_state *state)
{
    if (TF_UNLIKELY(state->flags.own & TF_OWN_TAIL)) {
        tf_set_own(state, TF_OWN_TAIL, false);
        end_chain(state, NULL, 0);
    }
}

static uint32_t unloads; /* of modules */

void tf_tail_calls_expire(void)
{
    TF_FETCH_ADD(unloads, 1);
}

static bool continues_tail(const struct tf_thread_state *state, uint64_t key, uintptr_t sp)
{
    const struct tf_frame *frame = state->stored.top;
    if (sp != frame->sp || *(const uintptr_t *)sp != state->tail.return_address)
        return false;
    uint64_t target = state->tail.target;
    if ((target & TF_TARGET_UNBOUND) && state->tail.unloads != TF_LOAD(unloads))
        return false;
    if (target & TF_TARGET_UNBOUND)
        target = *(const uintptr_t *)(uintptr_t)(target & ~TF_TARGET_UNBOUND);
    if (tf_key_is_function(key) && target && key - target >= ENTRY_BYTES)
        return false;
    for (unsigned length = 1; length < MAX_CHAIN && tf_path_key(frame->path) != key; length++) {
        if (!(frame->exit_flags & TF_EXIT_CHAINED))
            return true;
        frame = frame->parent;
    }
    return false;
}

void tf_unwind(struct tf_thread_state *state, uintptr_t sp)
{
    end_tail(state);
    if (sp >= state->overflow.sp)
        tf_set_own(state, TF_OWN_OVERFLOW, false);
    while (state->stored.top->parent && state->stored.top->sp <= sp)
        tf_end_top_call(state);
}

/* A handler on the signal stack may run above the calls that it interrupted: they are not over. */
static void end_passed_calls(struct tf_thread_state *state, uintptr_t sp)
{
    struct tf_signal_stack stack = tf_signal_stack();
    if (!stack.in_use) {
        tf_unwind(state, sp);
        return;
    }
    while (state->stored.top->sp <= sp && state->stored.top->sp >= stack.low)
        tf_end_top_call(state);
}

void tf_count_untimed(uint64_t key)
{
    if (tf_thread_is_nested() && !(tf_self->flags.own & TF_OWN_OFF))
        tf_count_without_frame(NULL, key, TF_LIMIT_NESTED);
    else
        tf_children_count_call();
}

static struct tf_frame *begin_call(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                   uint64_t match)
{
    struct tf_frame *top = state->stored.top, *frame = top->child;
    struct tf_path *path = frame && !(state->flags.own & (TF_OWN_OFF | TF_OWN_OVERFLOW))
                               ? tf_path_find(tf_calling_path(state, top)->context, key)
                               : NULL;
    if (TF_UNLIKELY(!path))
        tf_steps_at_call(state, key);
    if (TF_UNLIKELY(!path || (state->flags.own & TF_OWN_SELECTIVE)))
        return tf_selective_enter(state, path, key, sp, match);
    tf_tick(state);
    tf_push(state, frame, path, sp, match);
    return frame;
}

TF_INLINE bool end_calls_before(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                enum tf_binding binding)
{
    if ((state->flags.own & TF_OWN_TAIL) && binding == TF_BY_FRAME &&
        continues_tail(state, key, sp))
        return true;
    end_tail(state);
    if (sp >= state->overflow.sp)
        tf_set_own(state, TF_OWN_OVERFLOW, false);
    if (TF_UNLIKELY(sp >= state->stored.top->sp))
        end_passed_calls(state, sp);
    return false;
}

bool tf_end_calls_before(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                         enum tf_binding binding)
{
    return end_calls_before(state, key, sp, binding);
}

struct tf_frame *tf_enter(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                          enum tf_binding binding)
{
    TF_ASSERT(state->busy);
    bool chained = end_calls_before(state, key, sp, binding);
    if (chained)
        tf_set_own(state, TF_OWN_TAIL, false);

    /* An inlined callee's hook is called from the same place as its caller's: it must not look as
     * if the stack pointer had passed the caller. */
    uintptr_t place = binding == TF_BY_FRAME      ? sp
                      : binding == TF_BY_FUNCTION ? sp + sizeof(void *)
                                                  : state->stored.top->sp;
    struct tf_frame *frame = begin_call(state, key, place, binding == TF_BY_FRAME ? sp : key);
    if (chained && frame)
        tf_frame_add_exit_flag(frame, TF_EXIT_CHAINED);
    else if (chained && !(state->flags.own & TF_OWN_OVERFLOW))
        end_chain(state, NULL, 0);
    return frame;
}

static struct tf_frame *find_frame(struct tf_frame *frame, uint64_t match, uintptr_t sp,
                                   enum tf_binding binding)
{
    /* A function's frame is not above the first that the stack pointer has yet to pass. */
    uintptr_t highest = binding == TF_BY_FRAME ? sp : UINTPTR_MAX;
    for (; frame->parent; frame = frame->parent) {
        if (tf_frame_match(frame) == match && frame->sp <= highest)
            return frame;
        if (frame->sp > highest)
            break;
        if (binding == TF_BY_FUNCTION && frame->sp > sp)
            highest = frame->sp;
    }
    return NULL;
}

/* A function that only begins a user region, as timer wrappers do, hands it on to its caller. */
static void end_or_carry(struct tf_thread_state *state, const struct tf_frame *returning)
{
    struct tf_frame *frame = state->stored.top;
    struct tf_path *path = frame->path;
    const struct tf_region *region = tf_at(path->region);
    bool carry = returning && frame->sp == returning->sp && region->class_ == TF_CLASS_USER &&
                 state->carried_count < TF_MAX_CARRIED;
    if (carry)
        tf_selective_carry(state);
    if (carry && !(frame->weight & ~state->floor) && !(frame->exit_flags & TF_EXIT_RETAINED)) {
        tf_frame_add_exit_flag(frame, TF_EXIT_HIDDEN);
        tf_end_top_call(state);
        path->calls--;
    } else {
        tf_end_top_call(state);
    }
    if (carry)
        state->carried[state->carried_count++] = path->region;
}

struct tf_frame *tf_leave_begin(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                enum tf_binding binding)
{
    end_tail(state);
    uint64_t match = binding == TF_BY_FRAME ? sp : key;
    if (TF_UNLIKELY(state->flags.own & TF_OWN_OVERFLOW) && tf_leaves_overflow(state, match, sp))
        return NULL;
    struct tf_frame *frame = find_frame(state->stored.top, match, sp, binding);
    if (!frame)
        return NULL;
    while (state->stored.top != frame)
        end_or_carry(state, binding == TF_BY_REGION ? NULL : frame);
    tf_tick(state);
    return frame;
}

void tf_leave_finish(struct tf_thread_state *state, const uint64_t *attributes, unsigned count)
{
    end_chain(state, attributes, count);
    while (TF_UNLIKELY(state->carried_count)) {
        uint64_t key = (uintptr_t)tf_at(state->carried[--state->carried_count]);
        begin_call(state, key, state->stored.top->sp, key);
    }
}

bool tf_leave(struct tf_thread_state *state, uint64_t key, uintptr_t sp, enum tf_binding binding)
{
    if (!tf_leave_begin(state, key, sp, binding))
        return false;
    tf_leave_finish(state, NULL, 0);
    return true;
}

static bool may_be_our_api(uintptr_t target)
{
    return !target || (target & TF_TARGET_UNBOUND) ||
           tf_loaded_at(target) == tf_loaded_at((uintptr_t)may_be_our_api);
}

void tf_tail_call(struct tf_thread_state *state, uintptr_t sp, uintptr_t target)
{
    /* A region that is open may be ended by this very tail call, so it must stay as it is. */
    struct tf_frame *top = state->stored.top;
    if (top->sp == sp && tf_frame_match(top) != sp && may_be_our_api(target))
        return;
    if (!tf_leave_begin(state, 0, sp, TF_BY_FRAME))
        return;
    if (state->carried_count) {
        tf_leave_finish(state, NULL, 0);
        return;
    }
    if (TF_UNLIKELY(state->flags.own & TF_OWN_OFF))
        tf_selective_tail_call(state);
    state->tail.return_address = *(const uintptr_t *)sp;
    state->tail.target = target;
    state->tail.unloads = TF_LOAD(unloads);
    tf_set_own(state, TF_OWN_TAIL, true);
}
