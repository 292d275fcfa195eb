/* Patches the sleds that clang's -fxray-instrument leaves at each function's entry and exits.
 *
 * XRay's own runtime is not used. It can only be driven from the executable, is limited to 256
 * libraries, crashes on one that was closed, and its trampolines cost more than our whole hook. */
#ifndef TF_PATCH_XRAY_SLEDS_H
#define TF_PATCH_XRAY_SLEDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why a function's entry is not patched. */
enum tf_mute {
    TF_MUTE_FILTER = 1,
    TF_MUTE_THROTTLE = 2,
    TF_MUTE_LEVEL = 4,
};

enum tf_sled_outcome {
    TF_SLED_CHANGED,
    TF_SLED_MISSING, /* its module has sleds, but this function has none */
    TF_SLED_CLOSED,  /* its module has none now */
    TF_SLED_FAILED,
};

struct tf_patching {
    const char *failure; /* null, or why the module cannot be traced */
    size_t left_alone;   /* functions that no hook can safely be put into */
    uintptr_t example;   /* the first of those */
};

/* Takes over a module's section xray_instr_map. `mutes` gives a function's enum tf_mute bits; one
 * with none is patched. It calls libc. */
struct tf_patching tf_sleds_add(const void *map, const void *map_end, unsigned (*mutes)(uintptr_t));

/* The module is about to go. Its sleds stay as they are, since at exit its code may still run. */
void tf_sleds_remove(const void *map);

/* The rest may be called on the monitor thread. */

/* Sets or clears one reason for the function whose entry sled holds `address`. Muting unpatches
 * only the entry, so that open calls still end. */
enum tf_sled_outcome tf_sleds_mute(uintptr_t address, enum tf_mute reason, bool muted);

/* Unpatches the exits of a muted function too. No call of it may be open. */
void tf_sleds_retire(uintptr_t address);

/* Sets or clears one reason for every function, as `muted` says. */
void tf_sleds_mute_each(enum tf_mute reason, bool (*muted)(uintptr_t));

/* tf_sleds_retire for every function that is muted for `reason`, unless it `is_open`. */
void tf_sleds_retire_each(enum tf_mute reason, bool (*is_open)(uintptr_t));

#endif
