#include "monitor/throttle/switch.h"

#include "base/clock.h"
#include "patch/muted.h"
#include "patch/xray/sleds.h"

bool tf_switch_hooks(struct tf_watched *function, bool muted)
{
    /* Its address may be another function's by now. */
    const struct tf_region *region = tf_watched_region(function);
    const struct tf_module *module = tf_at(TF_ACQUIRE(region->module));
    if (module && TF_LOAD(module->unloaded))
        return false;
#if TF_XRAY
    enum tf_sled_outcome outcome = function->stored.unpatched
                                       ? tf_sleds_mute(region->address, TF_MUTE_THROTTLE, muted)
                                       : TF_SLED_MISSING;
    /* A library that is closed catches up in tf_throttle_add_module. */
    if (outcome != TF_SLED_MISSING) {
        function->exits_patched = muted && outcome == TF_SLED_CHANGED;
        return outcome != TF_SLED_FAILED;
    }
#endif
    /* One module can hold objects of both kinds. */
    function->stored.unpatched = false;
    return tf_instrument_mute(region->address, muted);
}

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
    if (!tf_switch_hooks(function, state == TF_THROTTLED))
        state = TF_UNTOUCHABLE;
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

bool tf_switch_off_exits(struct tf_watched *function)
{
    if (!function->exits_patched)
        return true;
    /* The outermost call of a recursion may last for hours, with every inner exit paying for it.
     * Its frame then ends when the stack pointer is seen to have passed it. */
    if (!function->recursive && tf_watch_is_open(function))
        return false;
#if TF_XRAY
    tf_sleds_retire(tf_watched_region(function)->address);
#endif
    function->exits_patched = false;
    return true;
}
