/* Patches the sleds that clang's -fxray-instrument leaves at each function's entry and exits. Each
 * function has a set of reasons, whose bits patch/patch.c defines; with none it is patched.
 *
 * XRay's own runtime is not used. It can only be driven from the executable, is limited to 256
 * libraries, crashes on one that was closed, and its trampolines cost more than our whole hook.
 *
 * Other threads run the code while it is patched. Stopping them would take a signal, which the
 * program would notice, so each sled is switched by one aligned store: see encoding.c. */
#ifndef TF_PATCH_XRAY_SLEDS_H
#define TF_PATCH_XRAY_SLEDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

struct tf_sled_table;
struct tf_stubs; /* the addresses that patched sleds branch to */

/* Reads a module's section xray_instr_map into a list of tables. It calls libc. */
struct tf_sled_table *tf_sleds_read(const void *map, const void *map_end,
                                    struct tf_patching *result);

/* Frees a list that was not installed, and the tables of modules that were removed. */
void tf_sleds_free(struct tf_sled_table *list);

/* For the rest, the caller holds the lock of patch/patch.c. */

bool tf_sleds_are_installed(const void *map);

/* Gives each function its `reasons`, and makes those without any call `hooks`. What cannot be
 * installed stays in `*list`. */
void tf_sleds_install(struct tf_sled_table **list, const struct tf_stubs *hooks,
                      unsigned (*reasons)(uintptr_t, void *), void *context,
                      struct tf_patching *result);

void tf_sleds_remove(const void *map);

/* Sets or clears one reason of the function whose entry sled holds `address`. Setting one unpatches
 * only the entry. */
enum tf_sled_outcome tf_sleds_set_reason(uintptr_t address, unsigned reason, bool set);

/* The same for all functions. With `set`, it clears the reason of those that are `spared`. */
void tf_sleds_set_reason_of_all(unsigned reason, bool set, bool (*spared)(uintptr_t));

/* Unpatches the exits of a function whose entry is unpatched. */
void tf_sleds_remove_exits(uintptr_t address);

/* The same for all that have `reason`, but for those marked as open since the last call. */
void tf_sleds_mark_open(uintptr_t address);
void tf_sleds_remove_exits_of_all(unsigned reason);

#endif
