#include "interpose/dlclose.h"

#include <dlfcn.h>

#include "base/next.h"
#include "loader/scan.h"
#include "record/core/thread.h"

uint64_t tf_unloads;

static _Thread_local unsigned depth __attribute__((tls_model("initial-exec")));

bool tf_is_unloading(void)
{
    return depth;
}

/* The hooks know a function by its address. If its library does not announce itself, nor may the
 * next at that address, and no scan would come between their calls. */
static void retire_unannounced(void)
{
    Dl_info unused;
    for (struct tf_loaded *loaded = tf_modules_first(); loaded; loaded = loaded->next)
        if (TF_LOAD(loaded->stored) && !loaded->module.hooks && !TF_LOAD(loaded->module.unloaded) &&
            !dladdr((const void *)loaded->module.low, &unused) && tf_module_is_instrumented(loaded))
            tf_module_retire(loaded);
}

TF_NEXT(dlclose);

TF_EXPORT int dlclose(void *handle)
{
    /* The last chance to learn which file its regions are in. */
    if (TF_ACQUIRE(tf_process.recording))
        tf_modules_scan();
    depth++;
    int result = tf_next_dlclose()(handle);
    depth--;
    TF_FETCH_ADD(tf_unloads, 1);
    if (TF_ACQUIRE(tf_process.recording) &&
        (TF_LOAD(tf_buffer.header->hooks) >> TF_HOOK_INSTRUMENT & 1))
        retire_unannounced();
    return result;
}
