/* Stands in for dlclose. A library that was not built for tracing does not announce itself, yet
 * samples and OpenMP constructs may lie in it, and another may take its addresses. */
#ifndef TF_INTERPOSE_DLCLOSE_H
#define TF_INTERPOSE_DLCLOSE_H

#include <stdbool.h>

#include "arch/compiler.h"

extern TF_HIDDEN uint64_t tf_unloads;

/* Whether the calling thread is in dlclose. */
bool tf_is_unloading(void);

/* While this stays the same, an address in code means the same. */
static inline uint64_t tf_unload_count(void)
{
    return TF_LOAD(tf_unloads);
}

#endif
