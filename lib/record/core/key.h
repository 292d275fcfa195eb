/* The key of a call path: what a hook knows its region by, and flags in bits that no address has.
 * The fast path finds no entry that has one. */
#ifndef TF_RECORD_CORE_KEY_H
#define TF_RECORD_CORE_KEY_H

#include <stdbool.h>

#include "arch/compiler.h"
#include "image/format.h"

#define TF_KEY_FLAT (UINT64_C(1) << 62)
#define TF_KEY_RECURSIVE (UINT64_C(1) << 61)
#define TF_KEY_INVOCATIONS (UINT64_C(1) << 60) /* see record/selective/scopes.c */

/* These two are left out of the hash. */
#define TF_KEY_GUARDED (UINT64_C(1) << 59) /* a rule or a cap has a say in each call */
#define TF_KEY_BEAT (UINT64_C(1) << 56)    /* each call begins a step: see steps.h */

static inline uint64_t tf_path_key(const struct tf_path *path)
{
    return TF_LOAD(path->key) & ~(TF_KEY_GUARDED | TF_KEY_BEAT);
}

/* Sets or clears one of those two, from any thread. A path that has been forgotten stays so. */
static inline void tf_path_flag(struct tf_path *path, uint64_t flag, bool on)
{
    uint64_t key = TF_LOAD(path->key);
    while (key && !TF_SWAP_IF(path->key, key, on ? key | flag : key & ~flag)) {
    }
}

#endif
