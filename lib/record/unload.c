#include "record/unload.h"

#include <dlfcn.h>

#include "record/module.h"
#include "record/thread.h"

uint64_t tf_unloads;

TF_EXPORT int dlclose(void *handle)
{
    static int (*next)(void *);
    if (!TF_LOAD(next))
        TF_STORE(next, (int (*)(void *))dlsym(RTLD_NEXT, "dlclose"));
    /* The last chance to learn which file its regions are in. */
    if (TF_ACQUIRE(tf_process.recording))
        tf_modules_scan();
    int result = TF_LOAD(next)(handle);
    TF_FETCH_ADD(tf_unloads, 1);
    return result;
}
