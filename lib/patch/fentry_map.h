/* Finds the functions of a module that have GCC's sleds, by its unwind index.
 *
 * GCC can list its sleds, but such a list takes relocations in read-only memory, and keeps C++ from
 * linking. */
#ifndef TF_PATCH_FENTRY_MAP_H
#define TF_PATCH_FENTRY_MAP_H

#include "patch/table.h"

/* What the hooks in a module's code call. It lies in that module. */
struct tf_fentry_stubs {
    uintptr_t enter, exit; /* its sleds */
    uintptr_t instrument;  /* -finstrument-functions, at an entry */
    uintptr_t count;       /* an entry sled, while it only counts */
};

/* Adds tables to `result`. Returns whether any function is to be traced by its sleds. It calls
 * libc. */
bool tf_fentry_map_read(const struct tf_fentry_stubs *stubs, struct tf_patching *result);

/* The part of a function that GCC has moved away as cold. It is empty, and at the entry, if there
 * is none or only a jump table or an exception leads there. Its exits then stay patched, which
 * costs time only. */
struct tf_segment tf_fentry_cold_part(const struct tf_sled_table *table,
                                      const struct tf_patchable *function);

/* Whether a function starts there, with sleds or without. */
bool tf_fentry_is_function(const struct tf_sled_table *table, uintptr_t address);

#endif
