/* Counts the samples at each address of the code, in a table of a fixed size that all threads
 * share. See image/addresses.h.
 *
 * An address has a few entries to choose from. If others have them all, its sample is added to the
 * lightest, which passes to it with the probability of that sample's share in the entry. So an
 * address that gets hot late finds room, and any sum over addresses is right on average. This is
 * Unbiased Space Saving (Ting, SIGMOD 2018). */
#ifndef TF_HOOKS_SAMPLE_ADDRESSES_H
#define TF_HOOKS_SAMPLE_ADDRESSES_H

#include "image/format.h"

/* Makes the table. Without room for it, nothing is counted. */
void tf_addresses_start(void);

/* One sample of `ticks` at `address`, in the sampled region `function`, whose time goes to the
 * region `owner`. A function that has no address is left out. Lock-free and async-signal-safe. */
void tf_addresses_count(tf_ref owner, tf_ref function, uintptr_t address, uint64_t ticks);

#endif
