#include "monitor/throttle/switch.h"

#include "base/clock.h"

static void log_change(struct tf_throttle *stored, bool throttled)
{
    unsigned last = stored->period_count - !throttled;
    if (last >= TF_THROTTLE_PERIODS)
        last = TF_THROTTLE_PERIODS - 1;
    else if (throttled)
        stored->periods[last].from = tf_ticks();
    stored->periods[last].to = throttled ? 0 : tf_ticks();
    stored->period_count += throttled;
}

void tf_switch(struct tf_watched *function, enum tf_watched_state state)
{
    if (!tf_patch_throttle(&function->site, state == TF_THROTTLED))
        state = TF_UNTOUCHABLE;
    function->stored.unpatched = TF_LOAD(function->site.has_sleds);
    bool was_throttled = function->state == TF_THROTTLED || function->state == TF_PROBED;
    bool is_throttled = state == TF_THROTTLED || state == TF_PROBED;
    if (was_throttled != is_throttled)
        log_change(&function->stored, is_throttled);
    if (is_throttled)
        __atomic_fetch_or(&tf_watched_region(function)->flags, TF_REGION_THROTTLED,
                          __ATOMIC_RELAXED);
    function->state = (uint8_t)state;
    function->mark = function->now;
}
