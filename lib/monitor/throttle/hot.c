#include "monitor/throttle/hot.h"

#include "base/assert.h"
#include "monitor/estimates/estimates.h"

static void log_change(struct tf_throttle *stored, bool throttled)
{
    TF_ASSERT(throttled || stored->period_count);
    unsigned last = stored->period_count - !throttled;
    if (last >= TF_THROTTLE_PERIODS)
        last = TF_THROTTLE_PERIODS - 1;
    else if (throttled)
        stored->periods[last].from = tf_ticks();
    stored->periods[last].to = throttled ? 0 : tf_ticks();
    stored->period_count += throttled;
}

void tf_hot_set_state(struct tf_hot *function, enum tf_hot_state state)
{
    tf_estimates_catch_up();
    if (!tf_patch_throttle(&function->site, state == TF_THROTTLED))
        state = TF_UNSWITCHABLE;
    function->stored.unpatched = TF_LOAD(function->site.has_sleds);
    bool was_throttled = function->state == TF_THROTTLED || function->state == TF_PROBED;
    bool is_throttled = state == TF_THROTTLED || state == TF_PROBED;
    if (was_throttled != is_throttled)
        log_change(&function->stored, is_throttled);
    if (is_throttled)
        __atomic_fetch_or(&tf_hot_region(function)->flags, TF_REGION_THROTTLED, __ATOMIC_RELAXED);
    if (function->tracked)
        tf_tracked_set_unpatched(function->tracked, state == TF_THROTTLED);
    function->state = (uint8_t)state;
    function->baseline = function->now;
}

/* A recursion has no inclusive time until it has returned. The sum over hundreds of threads is more
 * than tf_ticks_to_ns holds. */
double tf_hot_mean_ns(const struct tf_hot *function)
{
    uint64_t calls = tf_hot_calls(function);
    uint64_t ticks = function->now.ticks - function->baseline.ticks;
    uint64_t own_ticks = function->now.own_ticks - function->baseline.own_ticks;
    double ps = (double)(function->site.recursive && own_ticks > ticks ? own_ticks : ticks) *
                (double)TF_LOAD(tf_clock.tick_ps);
    return calls ? ps / 1000 / (double)calls : 0;
}
