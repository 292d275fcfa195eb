/* The hooks of -finstrument-functions. They cannot be unpatched, so a muted function's return
 * as early as they can. */
#ifndef TF_RECORD_INSTRUMENT_HOOKS_H
#define TF_RECORD_INSTRUMENT_HOOKS_H

#include <stdbool.h>
#include <stdint.h>

/* False if the table of muted functions has no place for this one. Calls that are open still
 * end. */
bool tf_instrument_mute(uintptr_t function, bool muted);

/* Unmutes a range of addresses that now holds other code. */
void tf_instrument_forget(uintptr_t low, uintptr_t high);

#endif
