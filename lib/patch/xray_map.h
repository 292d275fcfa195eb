/* Reads the section xray_instr_map, in which clang's -fxray-instrument lists its sleds.
 *
 * XRay's own runtime is not used. It can only be driven from the executable, is limited to 256
 * libraries, crashes on one that was closed, and its trampolines cost more than our whole hook. */
#ifndef TF_PATCH_XRAY_MAP_H
#define TF_PATCH_XRAY_MAP_H

#include "patch/table.h"

/* Adds tables to `result`, for sleds that are to call `hooks`. It calls libc. */
void tf_xray_map_read(const void *map, const void *map_end, const struct tf_stubs *hooks,
                      struct tf_patching *result);

#endif
