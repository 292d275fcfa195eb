#include "record/call.h"

#include "process/children.h"
#include "process/module.h"
#include "record/core/path.h"
#include "record/core/region.h"
#include "record/core/write.h"
#include "record/polls.h"
#include "record/selective/burst.h"
#include "record/selective/detail.h"
#include "record/selective/rules.h"

/* A chain of tail calls may be a loop, so it is shown only up to this length. */
#define MAX_CHAIN 8U

/* A function's key is an address among its first bytes. */
#define ENTRY_BYTES 16U

/* Events closer than a tick take the next one. Only a larger lag means that the clock went back. */
#define CLOCK_SLACK 4096U

void tf_tick(struct tf_thread_state *state)
{
    uint64_t now = tf_ticks();
    if (TF_UNLIKELY(now <= state->stored.now)) {
        if (state->stored.now - now > CLOCK_SLACK)
            tf_count_limit(TF_LIMIT_CLOCK, 1);
        now = state->stored.now + 1;
    }
    tf_advance(state, state->stored.top, now);
}

static void retain_caller(struct tf_thread_state *state, struct tf_frame *frame,
                          const struct tf_call *call)
{
    bool shown = tf_frame_is_shown(&state->stored, frame, frame->path);
    for (unsigned stream = 0; stream < TF_RETAINING_STREAM_N; stream++) {
        unsigned tie = frame->retained[stream];
        frame->retained[stream] = 0;
        if (tie && UINT64_C(1) << (tie - 1) >= TF_LOAD(tf_buffer.thresholds[stream])) {
            if (shown)
                tf_write_retained_call(state, stream, tie - 1, call);
            tf_frame_retain(frame->parent, stream, tie - 1);
        }
    }
}

/* The frame has been popped. */
static void leave_ruled(struct tf_thread_state *state, const struct tf_frame *frame,
                        unsigned exit_flags)
{
    tf_detail_restore(state, frame->detail);
    if (exit_flags & TF_EXIT_ACTS)
        tf_rules_leave(state, tf_at(frame->path->region));
}

/* Ends the top call at state->stored.now. True if its caller ends with it. */
static bool end_top(struct tf_thread_state *state, const uint64_t *attributes, unsigned count)
{
    if (TF_UNLIKELY(state->flags.own & TF_OWN_POLLS))
        tf_polls_write(state);
    struct tf_frame *frame = state->stored.top;
    if (TF_UNLIKELY(state->burst.on))
        tf_burst_leave(state, frame);
    const struct tf_path *path = frame->path;
    uint64_t now = state->stored.now, span = now - frame->start;
    uint64_t weight = tf_weight(frame, span) | span << path->bonus;
    struct tf_call call = {path, now, span, attributes, count, frame->depth};

    unsigned exit_flags = frame->exit_flags, row = (unsigned)TF_LOAD(path->row) + frame->depth_row;
    const uint64_t *thresholds =
        exit_flags & TF_EXIT_SHOWN ? state->end_thresholds : state->thresholds;
    if (exit_flags & TF_EXIT_PINNED)
        weight |= TF_PINNED;
    if (weight >= TF_LOAD(thresholds[row]) && !(exit_flags & TF_EXIT_HIDDEN))
        tf_write_call(state, row, weight, &call);
    if (exit_flags & TF_EXIT_RETAINED)
        retain_caller(state, frame, &call);
    frame->exit_flags = 0;
    tf_pop(state, frame, span, weight);
    if (TF_UNLIKELY(exit_flags & TF_EXIT_RULED))
        leave_ruled(state, frame, exit_flags);
    return exit_flags & TF_EXIT_CHAINED;
}

static void end_chain(struct tf_thread_state *state, const uint64_t *attributes, unsigned count)
{
    for (bool chained = end_top(state, attributes, count); chained;) {
        tf_advance(state, state->stored.top, state->stored.now + 1);
        chained = end_top(state, NULL, 0);
    }
}

/* Ends a call whose exit never came. */
static void end_skipped(struct tf_thread_state *state)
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

static bool is_function(uint64_t key)
{
    return key - tf_buffer.header->base >= tf_buffer.header->size;
}

static uint32_t unloads;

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
    if (is_function(key) && target && key - target >= ENTRY_BYTES)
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
        end_skipped(state);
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
        end_skipped(state);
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

static void count_untimed(struct tf_thread_state *state, uint64_t key, enum tf_limit why)
{
    TF_FETCH_ADD(tf_region_of_key(state, key)->untimed, 1);
    tf_count_limit(why, 1);
}

void tf_count_untimed(uint64_t key)
{
    if (tf_thread_is_nested() && !(tf_self->flags.own & TF_OWN_OFF))
        count_untimed(NULL, key, TF_LIMIT_NESTED);
    else
        tf_children_count_call();
}

/* A call that gets no frame is counted, as are all beneath it. */
static void overflow(struct tf_thread_state *state, uint64_t key, uintptr_t sp, uint64_t match)
{
    if (!(state->flags.own & TF_OWN_OVERFLOW)) {
        tf_set_own(state, TF_OWN_OVERFLOW, true);
        state->overflow.depth = 0;
        state->overflow.sp = sp;
        state->overflow.match = match;
    }
    state->overflow.depth++;
    count_untimed(state, key, TF_LIMIT_STACK);
}

/* Whether this exit is that of a call without a frame. */
static bool leaves_overflow(struct tf_thread_state *state, uint64_t match, uintptr_t sp)
{
    bool is_first = match == state->overflow.match && (state->overflow.depth == 1 || match == sp);
    bool is_inside = !is_first && sp < state->overflow.sp;
    if (is_inside && state->overflow.depth > 1)
        state->overflow.depth--;
    tf_set_own(state, TF_OWN_OVERFLOW, is_inside);
    return is_first || is_inside;
}

/* Null if the call gets no frame. It is not pushed yet. */
static struct tf_frame *prepare_frame(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                      uint64_t match)
{
    struct tf_frame *top = state->stored.top;
    struct tf_frame *frame = state->flags.own & TF_OWN_OVERFLOW ? NULL : frame_above(state, top);
    struct tf_path *path = frame ? tf_path_of_call(state, top, key) : NULL;
    if (!path) {
        overflow(state, key, sp, match);
        return NULL;
    }
    frame->path = path;
    return frame;
}

static void add_rule_exit_flags(struct tf_thread_state *state, struct tf_frame *frame,
                                struct tf_choice choice)
{
    tf_frame_add_exit_flag(frame, TF_EXIT_RULED);
    if (choice.acts)
        tf_frame_add_exit_flag(frame, TF_EXIT_ACTS);
    if (state->detail < TF_DETAIL_ANNOTATE || state->detail > TF_DETAIL_FULL || state->saw_full)
        return;
    tf_frame_add_exit_flag(frame, TF_EXIT_SHOWN);
    if (choice.level >= TF_DETAIL_ANNOTATE && choice.level <= TF_DETAIL_FULL && state->pinning)
        tf_frame_add_exit_flag(frame, TF_EXIT_PINNED);
}

static struct tf_frame *begin_ruled_call(struct tf_thread_state *state,
                                         const struct tf_region *region, bool off, uint64_t key,
                                         uintptr_t sp, uint64_t match)
{
    struct tf_choice choice = tf_rules_enter(state, region);
    bool raises = choice.level != TF_NO_DETAIL && choice.level != TF_DETAIL_OFF;
    struct tf_frame *frame =
        !off || raises || choice.acts ? prepare_frame(state, key, sp, match) : NULL;
    if (!frame)
        return NULL;
    frame->detail = raises ? tf_detail_raise(state, choice.level) : state->wish;
    tf_tick(state);
    tf_push(state, frame, frame->path, sp, match);
    add_rule_exit_flags(state, frame, choice);
    return frame;
}

/* Null if the region has no rule. It defines no region, as the call may be one that is ignored. */
static const struct tf_region *ruled_region(struct tf_thread_state *state,
                                            const struct tf_path *path, uint64_t key)
{
    if (!path && is_function(key) && !tf_rules_cover(key))
        return NULL;
    const struct tf_region *region = path ? tf_at(path->region) : tf_region_of_key(state, key);
    return region && tf_region_has_rule(region) ? region : NULL;
}

static struct tf_frame *begin_unusual_call(struct tf_thread_state *state, uint64_t key,
                                           uintptr_t sp, uint64_t match)
{
    unsigned class_ = is_function(key) ? TF_CLASS_FUNCTION : ((struct tf_region *)key)->class_;
    bool off = (state->flags.own & TF_OWN_OFF) || TF_LOAD(tf_detail_caps[class_]) == TF_DETAIL_OFF;
    const struct tf_path *path =
        off ? NULL : tf_path_find_any(state->stored.top->path->context, key);
    const struct tf_region *ruled = ruled_region(state, path, key);
    if (ruled)
        return begin_ruled_call(state, ruled, off, key, sp, match);
    struct tf_frame *frame = off ? NULL : prepare_frame(state, key, sp, match);
    if (frame) {
        tf_tick(state);
        tf_push(state, frame, frame->path, sp, match);
    }
    return frame;
}

static struct tf_frame *begin_call(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                   uint64_t match)
{
    struct tf_frame *top = state->stored.top, *frame = top->child;
    struct tf_path *path = frame && !(state->flags.own & (TF_OWN_OFF | TF_OWN_OVERFLOW))
                               ? tf_path_find(top->path->context, key)
                               : NULL;
    if (TF_LIKELY(path)) {
        tf_tick(state);
        tf_push(state, frame, path, sp, match);
    } else {
        frame = begin_unusual_call(state, key, sp, match);
    }
    if (TF_UNLIKELY(state->burst.on) && frame)
        tf_burst_enter(state, frame);
    return frame;
}

struct tf_frame *tf_enter(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                          enum tf_binding binding)
{
    bool chained = (state->flags.own & TF_OWN_TAIL) && binding == TF_BY_FRAME &&
                   continues_tail(state, key, sp);
    if (chained) {
        tf_set_own(state, TF_OWN_TAIL, false);
    } else {
        end_tail(state);
        if (sp >= state->overflow.sp)
            tf_set_own(state, TF_OWN_OVERFLOW, false);
        if (TF_UNLIKELY(sp >= state->stored.top->sp))
            end_passed_calls(state, sp);
    }
    if (TF_UNLIKELY(state->flags.own & TF_OWN_DUE))
        tf_rules_act(state);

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
        if ((frame->match & ~TF_MATCH_SLOWLY) == match && frame->sp <= highest)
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
    if (carry && tf_region_has_rule(region)) {
        tf_rules_undo(state, region);
        frame->exit_flags &= (uint8_t)~TF_EXIT_ACTS;
    }
    if (carry && !(frame->weight & ~state->floor) && !(frame->exit_flags & TF_EXIT_RETAINED)) {
        tf_frame_add_exit_flag(frame, TF_EXIT_HIDDEN);
        end_skipped(state);
        path->calls--;
    } else {
        end_skipped(state);
    }
    if (carry)
        state->carried[state->carried_count++] = path->region;
}

struct tf_frame *tf_leave_begin(struct tf_thread_state *state, uint64_t key, uintptr_t sp,
                                enum tf_binding binding)
{
    end_tail(state);
    uint64_t match = binding == TF_BY_FRAME ? sp : key;
    if (TF_UNLIKELY(state->flags.own & TF_OWN_OVERFLOW) && leaves_overflow(state, match, sp))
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
    if (TF_UNLIKELY(state->flags.own & TF_OWN_DUE))
        tf_rules_act(state);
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
    if (top->sp == sp && (top->match & ~TF_MATCH_SLOWLY) != sp && may_be_our_api(target))
        return;
    if (!tf_leave_begin(state, 0, sp, TF_BY_FRAME))
        return;
    if (state->carried_count) {
        tf_leave_finish(state, NULL, 0);
        return;
    }
    state->tail.return_address = *(const uintptr_t *)sp;
    state->tail.target = target;
    state->tail.unloads = TF_LOAD(unloads);
    tf_set_own(state, TF_OWN_TAIL, true);
}

void tf_end_top_call(struct tf_thread_state *state)
{
    end_skipped(state);
}

void tf_suspend_top_call(struct tf_thread_state *state, struct tf_suspended *call)
{
    struct tf_frame *frame = state->stored.top;
    uint64_t match = frame->match & ~TF_MATCH_SLOWLY, key = tf_path_key(frame->path);
    bool by_frame = match == frame->sp;
    if (!key || (frame->path->flags & TF_PATH_FLAT))
        key = (uintptr_t)tf_at(frame->path->region);
    *call = (struct tf_suspended){by_frame ? key : match, frame->sp, by_frame, frame->exit_flags,
                                  state->wish};
    frame->exit_flags &= (uint8_t)~TF_EXIT_ACTS;
    end_skipped(state);
}

bool tf_resume_call(struct tf_thread_state *state, const struct tf_suspended *call)
{
    struct tf_frame *top = state->stored.top, *frame = frame_above(state, top);
    struct tf_path *path = frame ? tf_path_of_call(state, top, call->key) : NULL;
    if (!path)
        return false;
    unsigned exit_flags = call->exit_flags & TF_EXIT_CHAINED;
    if (call->exit_flags & TF_EXIT_RULED) {
        exit_flags |= call->exit_flags & (TF_EXIT_RULED | TF_EXIT_ACTS);
        exit_flags |= state->saw_full ? 0 : call->exit_flags & (TF_EXIT_SHOWN | TF_EXIT_PINNED);
        frame->detail = state->wish;
        tf_detail_restore(state, call->wish);
    }
    tf_tick(state);
    tf_push(state, frame, path, call->sp, call->by_frame ? call->sp : call->key);
    /* A path with no calls has no invocation number to thin out by. */
    if (--path->calls == 0)
        path->inner = 1;
    if (exit_flags)
        tf_frame_add_exit_flag(frame, (enum tf_exit_flag)exit_flags);
    if (state->burst.on)
        tf_burst_enter(state, frame);
    return true;
}
