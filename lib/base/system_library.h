/* The libraries that come with the system or the compiler, and whose code users do not change. */
#ifndef TF_BASE_SYSTEM_LIBRARY_H
#define TF_BASE_SYSTEM_LIBRARY_H

#include <stdbool.h>
#include <string.h>

/* `file` has no directory. */
static inline bool tf_is_system_library(const char *file)
{
    static const char *const prefixes[] = {
        "libc.",     "libc-",      "libm.",  "libm-",        "libmvec.", "libpthread", "ld-",
        "libgcc_s.", "libstdc++.", "libc++", "libgfortran.", "libgomp.", "libomp.",    "libiomp5."};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(file, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

#endif
