/* The hook behind tracefit.h. */
#pragma GCC visibility push(default)
#include "tracefit.h"
#pragma GCC visibility pop

#include <string.h>

#include "buffer/tables.h"
#include "hooks/hook.h"
#include "hooks/marks.h"
#include "record/core/region.h"

static struct tf_region *define(const char *name, const char *file, int line, enum tf_class class_)
{
    if (!name || !tf_image())
        return NULL;
    tf_hook_is_active(TF_HOOK_USER);
    struct tf_region_spec spec = {.name = name,
                                  .file = file,
                                  .line = line > 0 ? (uint32_t)line : 0,
                                  .class_ = class_,
                                  .role = TF_ROLE_CODE};
    return tf_region_define(NULL, &spec);
}

static struct tf_region *named(const char *name)
{
    return define(name, NULL, 0, TF_CLASS_USER);
}

static void begin(struct tf_region *region, uintptr_t sp)
{
    if (region)
        tf_hook_enter((uintptr_t)region, sp, TF_BY_REGION);
}

static void end(struct tf_region *region, uintptr_t sp)
{
    struct tf_thread_state *state = region ? tf_hook_begin(sp) : NULL;
    if (!state)
        return;
    if (!tf_leave(state, (uintptr_t)region, sp, TF_BY_REGION) && !state->was_off &&
        !(state->flags.own & TF_OWN_OVERFLOW))
        tf_count_limit(TF_LIMIT_UNBALANCED, 1);
    /* If this was a tail call, the function that made it ends too. */
    tf_unwind(state, sp);
    tf_hook_end(state);
}

tracefit_region *tracefit_region_define(const char *name, const char *file, int line)
{
    return (tracefit_region *)define(name, file, line, TF_CLASS_USER);
}

void tracefit_region_begin(tracefit_region *region)
{
    begin((struct tf_region *)region, TF_FRAME_ADDRESS());
}

void tracefit_region_end(tracefit_region *region)
{
    end((struct tf_region *)region, TF_FRAME_ADDRESS());
}

void tracefit_begin(const char *name)
{
    begin(named(name), TF_FRAME_ADDRESS());
}

void tracefit_end(const char *name)
{
    end(named(name), TF_FRAME_ADDRESS());
}

void tracefit_iteration(const char *name)
{
    uintptr_t sp = TF_FRAME_ADDRESS();
    struct tf_region *region = named(name);
    struct tf_thread_state *state = region ? tf_hook_begin(sp) : NULL;
    if (!state)
        return;
    tf_leave(state, (uintptr_t)region, sp, TF_BY_REGION);
    tf_hook_end(state);
    if (!(state = tf_hook_begin_call((uintptr_t)region, sp, TF_BY_REGION, false)))
        return;
    int64_t number = (int64_t)TF_LOAD(region->sequence) + 1;
    tf_write_marker(state, region, &number);
    tf_hook_end(state);
}

void tracefit_marker(const char *name)
{
    struct tf_region *region = named(name);
    struct tf_thread_state *state = region ? tf_hook_begin(TF_FRAME_ADDRESS()) : NULL;
    if (state) {
        tf_unwind(state, 0);
        tf_write_marker(state, region, NULL);
        tf_hook_end(state);
    }
}

void tracefit_counter(const char *name, double value)
{
    struct tf_region *region = define(name, NULL, 0, TF_CLASS_METRIC);
    struct tf_thread_state *state = region ? tf_hook_begin(TF_FRAME_ADDRESS()) : NULL;
    if (state) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        tf_unwind(state, 0);
        tf_write_counter(state, region, bits);
        tf_hook_end(state);
    }
}
