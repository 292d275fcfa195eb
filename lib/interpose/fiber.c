#include "interpose/fiber.h"

#include "base/next.h"
#include "buffer/tables.h"
#include "hooks/hook.h"
#include "interpose/unwind_to.h"
#include "record/suspend.h"

#define CALLS_ON_STACK 32U

#define SPARES 64U

struct mapping {
    uint64_t room; /* in calls */
    struct tf_suspended calls[];
};

/* By thread: the mapping of the fiber that it last resumed, for the next that it suspends. A new
 * one for each switch would cost several times as much as all the rest. */
static struct mapping *spares[SPARES];

struct tf_fiber {
    uint64_t checksum; /* wrong once the fiber has been resumed, or its stack used again */
    uint64_t count;
    struct mapping *mapped; /* for a deeper stack */
    uint64_t unused;
    struct tf_suspended calls[CALLS_ON_STACK]; /* the innermost first */
};

_Static_assert(sizeof(struct tf_fiber) == TF_FIBER_SIZE, "returns_twice.S makes room for it");

TF_NEXT(swapcontext);

__typeof__(swapcontext) *tf_libc_swapcontext(void)
{
    return tf_next_swapcontext();
}

static uint64_t checksum_of(const struct tf_fiber *fiber)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t checksum = ((uintptr_t)fiber + fiber->count) * odd + (uintptr_t)fiber->mapped;
    for (uint64_t i = 0; fiber->count <= CALLS_ON_STACK && i < fiber->count; i++)
        checksum = (checksum * odd + fiber->calls[i].key) * odd + fiber->calls[i].sp;
    return checksum;
}

static size_t size_for(uint64_t calls)
{
    return sizeof(struct mapping) + calls * sizeof(struct tf_suspended);
}

static void unmap(struct mapping *mapping)
{
    if (mapping)
        TF_SYSCALL(SYS_munmap, mapping, size_for(mapping->room));
}

static struct mapping *swap_spare(struct mapping *mapping)
{
    return __atomic_exchange_n(&spares[tf_self->stored.index % SPARES], mapping, __ATOMIC_ACQ_REL);
}

static struct mapping *mapping_for(uint64_t calls)
{
    struct mapping *mapping = swap_spare(NULL);
    if (mapping && mapping->room >= calls)
        return mapping;
    unmap(mapping);
    if ((mapping = tf_map_anonymous(size_for(2 * calls))))
        mapping->room = 2 * calls;
    return mapping;
}

static void suspend_calls(struct tf_thread_state *state, struct tf_fiber *fiber)
{
    tf_unwind(state, 0);
    uint64_t count = 0;
    for (const struct tf_frame *frame = state->stored.top; frame->parent; frame = frame->parent)
        count++;
    struct tf_suspended *calls = fiber->calls;
    if (count > CALLS_ON_STACK) {
        fiber->mapped = mapping_for(count);
        calls = fiber->mapped ? fiber->mapped->calls : NULL;
    }
    state->cut_calls += count;
    for (; calls && fiber->count < count; fiber->count++)
        tf_suspend_top_call(state, &calls[fiber->count]);
    tf_unwind(state, INTPTR_MAX);
}

/* A fiber's stack may be small, so these leave a rule's actions to the next event. */
__typeof__(swapcontext) *tf_fiber_suspend(struct tf_fiber *fiber)
{
    fiber->count = 0;
    fiber->mapped = NULL;
    /* A thread's first event takes more stack than a fiber may have, so it happens here. */
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (state) {
        suspend_calls(state, fiber);
        tf_release(state);
    } else if (tf_thread_is_nested()) {
        tf_thread_lose_track();
    }
    fiber->checksum = checksum_of(fiber);
    return tf_next_swapcontext();
}

void tf_fiber_resume(struct tf_fiber *fiber)
{
    if (fiber->checksum != checksum_of(fiber)) {
        tf_unwind_to((uintptr_t)(fiber + 1), false);
        return;
    }
    fiber->checksum++;
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (state) {
        /* What is open belongs to a fiber that has left for good. */
        tf_unwind(state, INTPTR_MAX);
        const struct tf_suspended *calls =
            fiber->count > CALLS_ON_STACK ? fiber->mapped->calls : fiber->calls;
        for (uint64_t left = fiber->count; left; left--)
            if (!tf_resume_call(state, &calls[left - 1]))
                break;
        tf_release(state);
        if (fiber->count)
            tf_count_limit(TF_LIMIT_SPLIT, 1);
    }
    if (fiber->mapped)
        unmap(swap_spare(fiber->mapped));
}

void tf_fiber_abandon(void)
{
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (state) {
        tf_unwind(state, INTPTR_MAX);
        tf_release(state);
    }
}
