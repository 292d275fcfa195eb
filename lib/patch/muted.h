/* The -finstrument-functions hooks cannot be unpatched, so those of a throttled or excluded
 * function return as early as they can: when they find it in this table. */
#ifndef TF_PATCH_MUTED_H
#define TF_PATCH_MUTED_H

/* These bits of a function's address are the offset of its two places in the table. */
#define TF_MUTED_MASK 0xfff0

#ifndef __ASSEMBLER__
#include <stdbool.h>

#include "arch/compiler.h"

/* Only the pages that are written take memory. */
extern TF_HIDDEN uintptr_t tf_muted[TF_MUTED_MASK / 16 + 1][2];

TF_INLINE bool tf_is_muted(uintptr_t function)
{
    const uintptr_t *places = tf_muted[(function & TF_MUTED_MASK) / 16];
    return TF_LOAD(places[0]) == function || TF_LOAD(places[1]) == function;
}

/* False if both places are taken. Calls that are open still end. */
bool tf_instrument_mute(uintptr_t function, bool muted);

/* Unmutes a range of addresses that now holds other code. */
void tf_instrument_forget(uintptr_t low, uintptr_t high);
#endif

#endif
