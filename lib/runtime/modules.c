#include "runtime/modules.h"

#include <errno.h>
#include <inttypes.h>

#include "hooks/openmp/gomp/binding.h"
#include "hooks/xray/hooks.h"
#include "loader/exclusions.h"
#include "loader/scan.h"
#include "monitor/control/rule_set.h"
#include "patch/patch.h"
#include "process/warnings.h"
#include "record/call.h"
#include "record/core/region.h"
#include "record/selective/rules.h"
#include "runtime/start.h"

static void register_module(struct tf_loaded *loaded, const void *sleds, const void *sleds_end)
{
    enum tf_hook hook = sleds != sleds_end ? TF_HOOK_XRAY : TF_HOOK_INSTRUMENT;
    loaded->module.hooks = (uint8_t)(1U << hook);
    TF_FETCH_ADD(loaded->loads, 1);
    /* Now, while there is room. It also tells the summary which modules were instrumented. */
    tf_module_at(loaded->module.low);
    tf_exclusions_add(loaded);
    tf_rule_set_add_modules();
    tf_rules_borrow();
    struct tf_patching patching = tf_patch_add_module(
        loaded, sleds, sleds_end, TF_XRAY ? &tf_xray_hooks : NULL, tf_rules_cover);
    tf_rules_return();
    if (hook == TF_HOOK_INSTRUMENT)
        return;
    if (TF_XRAY)
        tf_hook_is_active(TF_HOOK_XRAY);
    if (patching.left_alone)
        tf_warn("%zu of the functions of %s cannot take a hook safely, so their time counts as "
                "their callers'; the first is at %#" PRIx64 " in that file",
                patching.left_alone, loaded->path, patching.example - loaded->module.bias);
    loaded->untraceable = patching.left_alone || patching.failure;
    if (patching.failure)
        tf_warn("functions of %s are not traced: %s", loaded->path, patching.failure);
}

void tracefit_module_loaded(const void *address, const void *sleds, const void *sleds_end)
{
    int saved = errno;
    if (tf_start()) {
        tf_gomp_bind_module((uintptr_t)address);
        tf_modules_scan();
        struct tf_loaded *loaded = tf_loaded_at((uintptr_t)address);
        if (loaded)
            register_module(loaded, sleds, sleds_end);
    }
    errno = saved;
}

void tracefit_module_connect(struct tracefit_hooks *hooks, int has_sleds)
{
    int saved = errno;
    const void *theirs = tf_instrument_connect(hooks, !has_sleds);
    struct tf_loaded *loaded = tf_loaded_at((uintptr_t)hooks);
    const struct tf_loaded *owner = tf_loaded_at((uintptr_t)theirs);
    if (loaded && owner && !has_sleds) {
        loaded->untraceable = true;
        tf_warn("%s has -finstrument-functions hooks of its own, so %s, or build with clang",
                owner->path,
                hooks->enter
                    ? "any other function in their source file is not traced; move such "
                      "functions to another"
                    : "the functions that call them are not traced; link with 'tracefit cc'");
    }
    errno = saved;
}

void tracefit_module_unloading(const void *sleds)
{
    tf_tail_calls_expire();
    if (sleds && tf_image())
        tf_patch_remove_module(sleds);
}
