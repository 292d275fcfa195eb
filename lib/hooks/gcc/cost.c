#include "hooks/gcc/cost.h"

#include "buffer/tables.h"
#include "hooks/gcc/hooks.h"
#include "record/core/path.h"

#define CALLS 128U
#define ROUNDS 8U

/* The work of a call is a chain of this many multiplications: some 60 cycles, which is as much as
 * ordinary code has under way at a call. The chains of different calls can overlap. */
#define CHAIN 20U

TF_INLINE uint64_t time_round(void *function, bool hooks, bool works)
{
    uint64_t start = tf_monotonic_ns();
    for (uint64_t call = 0; call < CALLS; call++) {
        if (hooks)
            tf_instrument_enter(function);
        uint64_t product = call;
        if (works) {
#pragma GCC unroll 20
            for (unsigned i = 0; i < CHAIN; i++) {
                product *= product;
                __asm__ volatile("" : "+r"(product));
            }
        }
        if (hooks)
            tf_instrument_leave(function);
    }
    return (tf_monotonic_ns() - start) * 1000 / CALLS;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static struct tf_call_cost time_calls(void *function)
{
    uint64_t hooks = UINT64_MAX, work = UINT64_MAX, both = UINT64_MAX;
    for (unsigned round = 0; round < ROUNDS; round++) {
        hooks = least(hooks, time_round(function, true, false));
        work = least(work, time_round(function, false, true));
        both = least(both, time_round(function, true, true));
    }
    uint64_t all = both > hooks / 2 + work ? both - work : hooks / 2;
    return (struct tf_call_cost){all, (int64_t)all - (int64_t)hooks};
}

/* The dummy thread state has one path and one frame for the call, keeps nothing, and is on no list.
 */
struct tf_call_cost tf_instrument_cost(void)
{
    static const uint64_t keep_nothing[1] = {TF_NEVER};
    static struct tf_thread_state state;
    static struct tf_frame frame;
    struct tf_path *paths = tf_table_alloc(2 * sizeof *paths, TF_NEED_VITAL);
    if (!paths)
        return (struct tf_call_cost){0, 0};
    paths[0].context = paths[1].parent = tf_ref_of(&paths[0]);
    paths[1].key = (uintptr_t)&state;
    tf_table_publish(tf_path_bucket(paths[1].parent, paths[1].key), &paths[1], &paths[1].chain);

    frame.parent = state.stored.top = &state.root;
    state.root = (struct tf_frame){.path = &paths[0], .sp = INTPTR_MAX, .child = &frame};
    state.flags.own = TF_OWN_ALIVE | (tf_clock_is_fast() ? 0 : TF_OWN_SLOW_CLOCK);
    state.thresholds = keep_nothing;

    struct tf_thread_state *self = tf_self;
    uint32_t *hooks = &tf_image()->hooks, was_active = TF_LOAD(*hooks) & 1U << TF_HOOK_INSTRUMENT;
    tf_self = &state;
    struct tf_call_cost cost = time_calls(&state);
    tf_self = self;
    /* A call takes the slow path if the clock is slow or has not ticked, and that notes the hook.
     */
    __atomic_fetch_and(hooks, ~(1U << TF_HOOK_INSTRUMENT) | was_active, __ATOMIC_RELAXED);
    return cost;
}
