#include "loader/flush_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/imports.h"
#include "flush/flush.h"
#include "process/module.h"
#include "process/warnings.h"
#include "settings/settings.h"

/* It lies beside this library. */
static void *open_library(void)
{
    const struct tf_loaded *self = tf_loaded_at((uintptr_t)open_library);
    const char *own = self ? self->path : "";
    char path[TF_PATH_SIZE];
    snprintf(path, sizeof path, "%.*s" TF_FLUSH_LIBRARY, (int)(basename(own) - own), own);
    return tf_library_open(path, RTLD_LAZY);
}

void *tf_flush_library_symbol(const char *name)
{
    static void *library;
    if (!library)
        library = open_library();
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        tf_say("%s", dlerror());
    return function;
}
