#include "monitor/estimates/sighting.h"

#include <sys/param.h>

#include "process/module.h"
#include "record/core/frame.h"
#include "record/core/region.h"
#include "record/counters.h"
#include "record/selective/detail.h"

#define CACHE_SIZE 256U
#define MAX_OPEN_CALLS 256U

/* Shadow stacks are read while their threads run. Frames are never freed. */
#define READS_STACKS __attribute__((no_sanitize("thread")))

READS_STACKS struct tf_shadow tf_shadow_of(const struct tf_thread_state *state)
{
    struct tf_shadow shadow = {.time = tf_ticks()};
    bool busy = TF_ACQUIRE(state->busy);
    shadow.since = TF_ACQUIRE(state->stored.now);
    unsigned flags = TF_LOAD(state->flags.own);
    const struct tf_frame *top = TF_ACQUIRE(state->stored.top);
    /* A call whose tail call went to a throttled function has ended, and so has its chain. */
    for (bool ended = flags & TF_OWN_TAIL; ended && top->parent; top = top->parent)
        ended = top->exit_flags & TF_EXIT_CHAINED;
    shadow.start = top->start;
    shadow.sp = top->sp;
    shadow.region = top->path ? top->path->region : 0;
    shadow.depth = top->parent ? (uint16_t)(top->depth + 1) : 0;
    shadow.is_shown = state->detail == TF_DETAIL_FULL && tf_detail_of(state) == TF_DETAIL_FULL &&
                      TF_LOAD(tf_detail_caps[TF_CLASS_FUNCTION]) == TF_DETAIL_FULL;
    shadow.is_settled = !(flags & (TF_OWN_POLLS | TF_OWN_BURSTS));
    bool follows_calls =
        !(flags & TF_OWN_OVERFLOW) && !(TF_LOAD(state->flags.remote) & TF_REMOTE_LOST);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (follows_calls && !busy && !TF_ACQUIRE(state->busy) &&
        shadow.since == TF_LOAD(state->stored.now))
        shadow.top = top;
    return shadow;
}

READS_STACKS static bool was_open(const struct tf_thread_state *state, tf_ref region, uint64_t time)
{
    const struct tf_frame *frame = TF_ACQUIRE(state->stored.top);
    for (unsigned i = 0; i < MAX_OPEN_CALLS && frame->parent; i++, frame = frame->parent)
        if (frame->path && frame->path->region == region && frame->start <= time)
            return true;
    return false;
}

static const struct tf_region *region_of(const struct tf_stack_frame *frame)
{
    static struct {
        uintptr_t function;
        uint64_t version;
        const struct tf_region *region;
    } cache[CACHE_SIZE];
    __auto_type known = &cache[frame->function / TF_ENTRY_BYTES % CACHE_SIZE];
    uint64_t version = tf_unload_count() << 32 | TF_LOAD(tf_image()->region_count);
    if (known->function != frame->function || known->version != version) {
        *known = (__typeof__(*known)){frame->function, version, NULL};
        for (unsigned i = 0; i < MIN(frame->size, TF_ENTRY_BYTES) && !known->region; i++)
            known->region = tf_region_of_function(frame->function + i);
    }
    return known->region;
}

static void add_call(struct tf_sighting *sighting, struct tf_tracked *function,
                     const struct tf_stack_frame *frame)
{
    unsigned i = 0;
    while (i < sighting->count && sighting->calls[i].function != function)
        i++;
    if (i < sighting->count)
        sighting->calls[i].cfa = frame->cfa;
    else if (i < TF_MAX_SIGHTED)
        sighting->calls[sighting->count++] =
            (struct tf_sighted_call){function, frame->pc, frame->cfa};
}

void tf_sight(struct tf_sighting *sighting, const struct tf_stack_copy *stack, uint64_t time,
              const struct tf_thread_state *state, const struct tf_shadow *shadow)
{
    struct tf_stack_frame frames[64];
    unsigned count = tf_frames_of(stack, frames, sizeof frames / sizeof *frames);
    *sighting = (struct tf_sighting){.time = time,
                                     .is_own = true,
                                     .is_certain = shadow->top && time > shadow->since,
                                     .is_blind = true};
    for (const struct tf_stack_frame *frame = frames; frame < frames + count; frame++) {
        const struct tf_region *region = region_of(frame);
        struct tf_tracked *function = region ? tf_tracked_of(region) : NULL;
        sighting->is_blind &= !region;
        sighting->in_counter |= frame->function == (uintptr_t)tf_provide_counters ||
                                frame->function == (uintptr_t)tf_count_sled ||
                                frame->function == (uintptr_t)tf_count_muted;
        if (function && (function->unpatched || sighting->is_certain) &&
            !was_open(state, tf_ref_of(region), time))
            add_call(sighting, function, frame);
        else if (!sighting->count)
            sighting->is_own &= !region && !tf_is_wrapper(frame->pc);
        else if (!sighting->holder && frame->cfa > sighting->calls->cfa)
            sighting->holder = tf_ref_of(region);
    }
    /* The shadow stack also knows the calls that have no frame of their own. */
    if (sighting->count && sighting->is_certain) {
        const struct tf_region *top = tf_at(shadow->region);
        sighting->is_own =
            shadow->sp >= sighting->calls->cfa && (!top || top->activity == TF_ACTIVITY_USEFUL);
        sighting->holder = shadow->region;
    }
}
