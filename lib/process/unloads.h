/* What interpose/dlclose.c has seen. A library that was not built for tracing does not announce its
 * end, yet samples and OpenMP constructs may lie in it, and another may take its addresses. */
#ifndef TF_PROCESS_UNLOADS_H
#define TF_PROCESS_UNLOADS_H

#include <stdbool.h>

#include "arch/compiler.h"

extern TF_HIDDEN uint64_t tf_unloads;

/* How many calls of dlclose the thread is in. */
extern TF_HIDDEN _Thread_local unsigned tf_unload_depth __attribute__((tls_model("initial-exec")));

static inline bool tf_is_unloading(void)
{
    return tf_unload_depth;
}

/* While this stays the same, an address in code means the same. */
static inline uint64_t tf_unload_count(void)
{
    return TF_LOAD(tf_unloads);
}

#endif
