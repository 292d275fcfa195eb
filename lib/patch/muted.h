/* The calls of -finstrument-functions cannot be unpatched. A function that is throttled or excluded
 * is *muted* instead: its hooks return as soon as they find it in this table, a two-way
 * set-associative cache of addresses. */
#ifndef TF_PATCH_MUTED_H
#define TF_PATCH_MUTED_H

/* These bits of a function's address are the byte offset of its set. */
#define TF_MUTED_MASK 0xfff0

#ifndef __ASSEMBLER__
#include <stdbool.h>

#include "arch/compiler.h"

/* Only the pages that are written take memory. */
extern TF_HIDDEN uintptr_t tf_muted[TF_MUTED_MASK / 16 + 1][2];

/* Whether any function has been muted. */
extern TF_HIDDEN bool tf_has_muted;

/* Their entry hooks then call tf_count_muted: see tf_patch_count. */
extern TF_HIDDEN bool tf_muted_are_counted;

TF_INLINE bool tf_is_muted(uintptr_t function)
{
    const uintptr_t *ways = tf_muted[(function & TF_MUTED_MASK) / 16];
    return TF_LOAD(ways[0]) == function || TF_LOAD(ways[1]) == function;
}

/* False if its set is full. Calls that are open still end. */
bool tf_set_muted(uintptr_t function, bool muted);

/* For a range of addresses that now holds other code. */
void tf_unmute_range(uintptr_t low, uintptr_t high);
#endif

#endif
