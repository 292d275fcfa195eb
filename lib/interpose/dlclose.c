/* Interposes dlclose, to learn when the addresses of a library lose their meaning. */
#include <dlfcn.h>

#include "base/next.h"
#include "loader/scan.h"
#include "process/self.h"
#include "record/core/thread.h"

/* Hooks know a function by its address. A library that got -finstrument-functions by hand does not
 * tell us when it goes, and the next one may be loaded at its addresses and called before any scan.
 * So those that are gone are retired here. */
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
    /* The last chance to learn which file the library's regions are in. */
    if (TF_ACQUIRE(tf_process.recording))
        tf_modules_scan();
    __atomic_fetch_add(&tf_unloads_under_way, 1, __ATOMIC_SEQ_CST);
    for (unsigned rounds = 0; __atomic_load_n(&tf_unloads_are_held, __ATOMIC_SEQ_CST) &&
                              tf_is_traced_process() && tf_wait_a_little(&rounds);)
        continue;
    tf_unload_depth++;
    int result = tf_next_dlclose()(handle);
    tf_unload_depth--;
    TF_FETCH_ADD(tf_unloads, 1);
    __atomic_fetch_sub(&tf_unloads_under_way, 1, __ATOMIC_SEQ_CST);
    if (TF_ACQUIRE(tf_process.recording) &&
        (TF_LOAD(tf_buffer.header->hooks) >> TF_HOOK_INSTRUMENT & 1))
        retire_unannounced();
    return result;
}
