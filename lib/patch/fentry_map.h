/* Finds the functions of a module that have GCC's sleds, by its unwind index.
 *
 * GCC can list its sleds, but such a list takes relocations in read-only memory, and keeps C++ from
 * linking. The part of a function that GCC has moved away as cold is not found. Its exits stay
 * patched, which costs time only. */
#ifndef TF_PATCH_FENTRY_MAP_H
#define TF_PATCH_FENTRY_MAP_H

#include "patch/table.h"

/* What the hooks in a module's code call. */
struct tf_fentry_stubs {
    uintptr_t enter, exit; /* its sleds */
    uintptr_t instrument;  /* -finstrument-functions, at an entry */
};

/* Adds tables to `result`. Returns whether any function is to be traced by its sleds. It calls
 * libc. */
bool tf_fentry_map_read(const struct tf_fentry_stubs *stubs, struct tf_patching *result);

#endif
