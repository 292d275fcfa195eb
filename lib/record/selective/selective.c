#include "record/selective/selective.h"

#include "record/core/path.h"
#include "record/core/region.h"
#include "record/selective/burst.h"
#include "record/selective/detail.h"
#include "record/selective/polls.h"
#include "record/selective/rules.h"
#include "record/selective/scopes.h"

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
    bool needs_frame = !off || raises || choice.acts || choice.opens;
    struct tf_frame *frame = needs_frame ? tf_frame_or_overflow(state, key, sp, match) : NULL;
    if (choice.opens)
        tf_scopes_bind(state, frame);
    if (!frame)
        return NULL;
    frame->detail = raises ? tf_detail_raise(state, choice.level) : state->requested;
    tf_tick(state);
    tf_push(state, frame, frame->path, sp, match);
    add_rule_exit_flags(state, frame, choice);
    return frame;
}

/* Null if the region has no rule. It defines no region, as the call may be one that is ignored. */
static const struct tf_region *ruled_region(struct tf_thread_state *state,
                                            const struct tf_path *path, uint64_t key)
{
    if (!path && tf_key_is_function(key) && !tf_rules_cover(key))
        return NULL;
    const struct tf_region *region = path ? tf_at(path->region) : tf_region_of_key(state, key);
    return region && tf_region_has_rule(region) ? region : NULL;
}

/* The call's path is new or guarded, or the thread's level is off. */
static struct tf_frame *begin_unusual_call(struct tf_thread_state *state, uint64_t key,
                                           uintptr_t sp, uint64_t match)
{
    unsigned class_ =
        tf_key_is_function(key) ? TF_CLASS_FUNCTION : ((struct tf_region *)key)->class_;
    bool off = (state->flags.own & TF_OWN_OFF) || TF_LOAD(tf_detail_caps[class_]) == TF_DETAIL_OFF;
    const struct tf_path *path =
        off ? NULL : tf_path_find_any(tf_calling_path(state, state->stored.top)->context, key);
    const struct tf_region *ruled = ruled_region(state, path, key);
    if (ruled)
        return begin_ruled_call(state, ruled, off, key, sp, match);
    struct tf_frame *frame = off ? NULL : tf_frame_or_overflow(state, key, sp, match);
    if (frame) {
        tf_tick(state);
        tf_push(state, frame, frame->path, sp, match);
    }
    return frame;
}

struct tf_frame *tf_selective_enter(struct tf_thread_state *state, struct tf_path *path,
                                    uint64_t key, uintptr_t sp, uint64_t match)
{
    struct tf_frame *frame = state->stored.top->child;
    if (path) {
        tf_tick(state);
        tf_push(state, frame, path, sp, match);
    } else {
        frame = begin_unusual_call(state, key, sp, match);
    }
    if (frame && tf_records_bursts(state))
        tf_burst_enter(state, frame);
    return frame;
}

void tf_selective_before_leave(struct tf_thread_state *state)
{
    tf_polls_write(state);
    if (tf_records_bursts(state))
        tf_burst_leave(state, state->stored.top);
}

void tf_selective_after_leave(struct tf_thread_state *state, const struct tf_frame *frame,
                              unsigned exit_flags)
{
    tf_detail_restore(state, frame->detail);
    tf_scopes_close(state, frame);
    if (exit_flags & TF_EXIT_ACTS)
        tf_rules_leave(state, tf_at(frame->path->region));
}

void tf_selective_carry(struct tf_thread_state *state)
{
    struct tf_frame *frame = state->stored.top;
    const struct tf_region *region = tf_at(frame->path->region);
    if (tf_region_has_rule(region)) {
        tf_scopes_close(state, frame);
        tf_rules_undo(state, region);
        frame->exit_flags &= (uint8_t)~TF_EXIT_ACTS;
    }
}

/* A call ends at its jump unless the target gets a frame, and its scope would end with it. */
void tf_selective_tail_call(struct tf_thread_state *state)
{
    if (tf_scope_ends_with(state, state->stored.top))
        tf_detail_raise(state, TF_DETAIL_COUNT);
}

void tf_selective_resume(struct tf_thread_state *state, struct tf_frame *frame, uintptr_t sp,
                         uint64_t match, unsigned exit_flags, uint8_t request)
{
    unsigned kept = exit_flags & TF_EXIT_CHAINED;
    if (exit_flags & TF_EXIT_RULED) {
        kept |= exit_flags & (TF_EXIT_RULED | TF_EXIT_ACTS);
        kept |= state->saw_full ? 0 : exit_flags & (TF_EXIT_SHOWN | TF_EXIT_PINNED);
        frame->detail = state->requested;
        tf_detail_restore(state, request);
    }
    tf_tick(state);
    tf_push(state, frame, frame->path, sp, match);
    if (kept)
        tf_frame_add_exit_flag(frame, (enum tf_exit_flag)kept);
    if (tf_records_bursts(state))
        tf_burst_enter(state, frame);
}
