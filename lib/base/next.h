/* For an interposer, the definition that it hides: usually libc's.
 *
 *   TF_NEXT(sigaction);                      at file scope
 *   tf_next_sigaction()(number, new, old);
 *
 * A constructor looks it up, since dlsym is not safe in a signal handler or a child of vfork. Only
 * a call that comes before our constructors does so itself. */
#ifndef TF_BASE_NEXT_H
#define TF_BASE_NEXT_H

#include <dlfcn.h>
#include <errno.h>

#include "arch/compiler.h"

static inline void *tf_next(void **known, const char *name)
{
    void *function = TF_LOAD(*known);
    if (TF_LIKELY(function))
        return function;
    int saved = errno;
    function = dlsym(RTLD_NEXT, name);
    /* If only a library of the program links libtracefit, libc comes first in the search order. */
    if (!function)
        function = dlsym(RTLD_DEFAULT, name);
    errno = saved;
    TF_STORE(*known, function);
    return function;
}

/* The priority puts it before the constructor that starts the library. */
#define TF_NEXT(name)                                                                              \
    static __typeof__(name) *tf_next_##name(void)                                                  \
    {                                                                                              \
        static void *known;                                                                        \
        return (__typeof__(name) *)tf_next(&known, #name);                                         \
    }                                                                                              \
    __attribute__((constructor(101))) static void tf_find_##name(void)                             \
    {                                                                                              \
        tf_next_##name();                                                                          \
    }                                                                                              \
    struct tf_semicolon

#endif
