#include "runtime/modules.h"

#include <errno.h>
#include <inttypes.h>

#include "hooks/openmp/gomp/binding.h"
#include "hooks/xray/hooks.h"
#include "loader/exclusions.h"
#include "loader/scan.h"
#include "monitor/control/rule_set.h"
#include "patch/fentry_map.h"
#include "patch/patch.h"
#include "patch/xray_map.h"
#include "process/timed.h"
#include "process/warnings.h"
#include "record/call.h"
#include "record/core/region.h"
#include "record/selective/rules.h"
#include "runtime/start.h"

/* Null if the functions are traced all the same. */
static const char *cause_of(enum tf_sled_failure failure)
{
    switch (failure) {
    case TF_SLEDS_STAY_UNPATCHED:
        return "the system forbids writing to code (W^X), which XRay needs; build with 'tracefit "
               "cc --hook instrument-functions', or set TRACEFIT_SAMPLE_PERIOD";
    case TF_SLEDS_OUT_OF_REACH:
        return "there is no free address near its code";
    case TF_SLEDS_BUSY:
        return "another thread keeps patching";
    default:
        return NULL;
    }
}

static void warn_of_patching(struct tf_loaded *loaded, const struct tf_patching *patching,
                             enum tf_sled_failure failure)
{
    const char *cause = cause_of(failure) ?: patching->failure;
    if (patching->left_alone)
        tf_warn("%zu of the functions of %s cannot take a hook safely, so their time counts as "
                "their callers'; the first is at %#" PRIx64 " in that file",
                patching->left_alone, loaded->path, patching->example - loaded->module.bias);
    if (failure == TF_SLEDS_STAY_PATCHED)
        tf_warn("functions of %s cannot be throttled: the system forbids writing to code (W^X); "
                "build with 'tracefit cc --hook instrument-functions'",
                loaded->path);
    if (cause)
        tf_warn("functions of %s are not traced: %s", loaded->path, cause);
    loaded->untraceable = patching->left_alone || cause;
}

static void register_module(struct tf_loaded *loaded, const void *sleds, const void *sleds_end,
                            struct tracefit_fentry *fentry)
{
    struct tf_patching patching = {0};
    bool has_xray = sleds != sleds_end;
    if (TF_SLEDS && has_xray)
        tf_xray_map_read(sleds, sleds_end, &tf_xray_hooks, &patching);
    else if (has_xray)
        patching.failure = "this tracefit was built without XRay";
    bool has_fentry = TF_SLEDS && fentry && tf_fentry_map_read(&fentry->stubs, &patching);
    /* A library that was linked with -fxray-shared registers twice. */
    unsigned hooks = (unsigned)has_xray << TF_HOOK_XRAY | (unsigned)has_fentry << TF_HOOK_FENTRY |
                     (loaded->module.hooks & TF_HOOKS_WITH_SLEDS);
    loaded->module.hooks = (uint8_t)(hooks ?: 1U << TF_HOOK_INSTRUMENT);
    TF_FETCH_ADD(loaded->loads, 1);
    /* Now, while there is room. It also tells the summary which modules were instrumented. */
    tf_module_at(loaded->module.low);
    tf_exclusions_add(loaded);
    tf_rule_set_add_modules();
    tf_rules_borrow();
    enum tf_sled_failure failure = tf_patch_add_module(loaded, patching.tables, tf_rules_cover);
    tf_rules_return();
    if (TF_SLEDS && has_xray)
        tf_hook_is_active(TF_HOOK_XRAY);
    if (TF_SLEDS && has_fentry && failure != TF_SLEDS_BUSY) {
        tf_hook_is_active(TF_HOOK_FENTRY);
        tf_fentry_connect(fentry);
    }
    warn_of_patching(loaded, &patching, failure);
}

static void load_module(const void *address, const void *sleds, const void *sleds_end,
                        struct tracefit_fentry *fentry)
{
    TF_TIMED_SET_UP();
    int saved = errno;
    if (tf_start()) {
        tf_gomp_bind_module((uintptr_t)address);
        tf_modules_scan();
        struct tf_loaded *loaded = tf_loaded_at((uintptr_t)address);
        if (loaded)
            register_module(loaded, sleds, sleds_end, fentry);
    }
    errno = saved;
}

void tracefit_module_loaded(const void *address, const void *sleds, const void *sleds_end)
{
    load_module(address, sleds, sleds_end, NULL);
}

void tracefit_module_loaded_with(struct tracefit_fentry *fentry, const void *sleds,
                                 const void *sleds_end)
{
    load_module(fentry, sleds, sleds_end, fentry);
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
