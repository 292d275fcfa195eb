#include "hooks/gcc/cost.h"

#include "buffer/tables.h"
#include "hooks/gcc/hooks.h"
#include "record/core/path.h"

#define CALLS 128U
#define ROUNDS 8U

static uint64_t time_calls(void *function)
{
    uint64_t best = UINT64_MAX;
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t start = tf_monotonic_ns();
        for (unsigned call = 0; call < CALLS; call++) {
            tf_instrument_enter(function);
            tf_instrument_leave(function);
        }
        uint64_t time = tf_monotonic_ns() - start;
        if (time < best)
            best = time;
    }
    return best * 1000 / CALLS;
}

/* The dummy thread state has one path and one frame for the call, keeps nothing, and is on no list.
 */
uint64_t tf_instrument_call_ps(void)
{
    static const uint64_t keep_nothing[1] = {TF_NEVER};
    static struct tf_thread_state state;
    static struct tf_frame frame;
    struct tf_path *paths = tf_table_alloc(2 * sizeof *paths, TF_NEED_VITAL);
    if (!paths)
        return 0;
    paths[0].context = paths[1].parent = tf_ref_of(&paths[0]);
    paths[1].key = (uintptr_t)&state;
    tf_table_publish(tf_path_bucket(paths[1].parent, paths[1].key), &paths[1], &paths[1].chain);

    frame.parent = state.stored.top = &state.root;
    state.root = (struct tf_frame){.path = &paths[0], .sp = INTPTR_MAX, .child = &frame};
    state.flags.own = TF_OWN_ALIVE | (tf_clock_is_fast() ? 0 : TF_OWN_SLOW_CLOCK);
    state.thresholds = keep_nothing;

    struct tf_thread_state *self = tf_self;
    tf_self = &state;
    uint64_t cost = time_calls(&state);
    tf_self = self;
    return cost;
}
