/* Finds the functions of a module that have GCC's sleds, by its unwind index.
 *
 * GCC can list its sleds, but such a list takes relocations in read-only memory, and keeps C++ from
 * linking. The part of a function that GCC has moved away as cold is not found. Its exits stay
 * patched, which costs time only. */
#ifndef TF_PATCH_FENTRY_MAP_H
#define TF_PATCH_FENTRY_MAP_H

#include "patch/table.h"

/* Adds tables to `result`, for the module whose sleds call these stubs. Returns whether it has any.
 * It calls libc. */
bool tf_fentry_map_read(const void *enter_stub, const void *exit_stub, struct tf_patching *result);

#endif
