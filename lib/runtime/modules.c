/* Takes in instrumented modules as they announce themselves. */
#include <errno.h>

#include "control/control.h"
#include "control/dormancy.h"
#include "record/call.h"
#include "record/excluded.h"
#include "record/instrument/muted.h"
#include "record/module.h"
#include "record/notes.h"
#include "record/region.h"
#include "record/xray/sleds.h"
#include "runtime/anchor.h"
#include "runtime/exclusions.h"
#include "runtime/start.h"
#include "throttle/throttle.h"

#if TF_XRAY
static unsigned mutes(uintptr_t function)
{
    return (tf_is_excluded(function) ? TF_MUTE_FILTER : 0) |
           (tf_dormancy_mutes(function) ? TF_MUTE_LEVEL : 0);
}
#endif

static void take_in(struct tf_loaded *loaded, const void *sleds, const void *sleds_end)
{
    enum tf_hook hook = sleds != sleds_end ? TF_HOOK_XRAY : TF_HOOK_INSTRUMENT;
    loaded->module.hooks = (uint8_t)(1U << hook);
    /* Now, while there is room. It also tells the summary which modules were instrumented. */
    tf_module_at(loaded->module.low);
    tf_exclusions_add(loaded);
    tf_control_add_module();
    if (hook == TF_HOOK_INSTRUMENT) {
        tf_instrument_forget(loaded->module.low, loaded->module.high);
        return;
    }
#if TF_XRAY
    const char *failure = tf_sleds_add(sleds, sleds_end, mutes);
    tf_dormancy_sync();
    tf_hook_is_active(TF_HOOK_XRAY);
#else
    const char *failure = "this tracefit was built without XRay";
#endif
    if (failure)
        tf_warn("functions of %s are not traced: %s", loaded->path, failure);
}

void tracefit_module_loaded(const void *address, const void *sleds, const void *sleds_end)
{
    int saved = errno;
    if (tf_start()) {
        tf_modules_scan();
        struct tf_loaded *loaded = tf_loaded_at((uintptr_t)address);
        if (loaded) {
            take_in(loaded, sleds, sleds_end);
            tf_throttle_add_module(loaded->module.low, loaded->module.high);
        }
    }
    errno = saved;
}

void tracefit_module_unloading(const void *sleds)
{
#if TF_XRAY
    tf_tail_calls_expire();
    if (sleds && tf_image())
        tf_sleds_remove(sleds);
#else
    (void)sleds;
#endif
}
