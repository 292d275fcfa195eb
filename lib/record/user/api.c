/* The hook behind tracefit.h. */
#pragma GCC visibility push(default)
#include "tracefit.h"
#pragma GCC visibility pop

#include <string.h>

#include "buffer/tables.h"
#include "record/call.h"
#include "record/marks.h"
#include "record/region.h"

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

static void begin(struct tf_region *region, uintptr_t sp)
{
    if (!region)
        return;
    struct tf_local *local = tf_open(sp);
    if (!local) {
        tf_count_untimed((uintptr_t)region);
        return;
    }
    tf_enter(local, (uintptr_t)region, sp, TF_BY_REGION);
    tf_close(local);
}

static void end(struct tf_region *region, uintptr_t sp)
{
    struct tf_local *local = region ? tf_open(sp) : NULL;
    if (!local)
        return;
    if (!tf_leave(local, (uintptr_t)region, sp, TF_BY_REGION) && !local->was_off &&
        !(local->flags.own & TF_OWN_OVERFLOW))
        tf_count_limit(TF_LIMIT_UNBALANCED, 1);
    /* If this was a tail call, the function that made it ends too. */
    tf_unwind(local, sp);
    tf_close(local);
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
    begin(define(name, NULL, 0, TF_CLASS_USER), TF_FRAME_ADDRESS());
}

void tracefit_end(const char *name)
{
    end(define(name, NULL, 0, TF_CLASS_USER), TF_FRAME_ADDRESS());
}

void tracefit_iteration(const char *name)
{
    uintptr_t sp = TF_FRAME_ADDRESS();
    struct tf_region *region = define(name, NULL, 0, TF_CLASS_USER);
    struct tf_local *local = region ? tf_open(sp) : NULL;
    if (!local)
        return;
    tf_leave(local, (uintptr_t)region, sp, TF_BY_REGION);
    tf_enter(local, (uintptr_t)region, sp, TF_BY_REGION);
    int64_t number = (int64_t)TF_LOAD(region->sequence) + 1;
    tf_write_marker(local, region, &number);
    tf_close(local);
}

void tracefit_marker(const char *name)
{
    struct tf_region *region = define(name, NULL, 0, TF_CLASS_USER);
    struct tf_local *local = region ? tf_open(TF_FRAME_ADDRESS()) : NULL;
    if (local) {
        tf_unwind(local, 0);
        tf_write_marker(local, region, NULL);
        tf_close(local);
    }
}

void tracefit_counter(const char *name, double value)
{
    struct tf_region *region = define(name, NULL, 0, TF_CLASS_METRIC);
    struct tf_local *local = region ? tf_open(TF_FRAME_ADDRESS()) : NULL;
    if (local) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        tf_unwind(local, 0);
        tf_write_counter(local, region, bits);
        tf_close(local);
    }
}
