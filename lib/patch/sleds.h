/* Patches the sleds that clang's -fxray-instrument leaves at each function's entry and exits. A
 * function is patched while none of the reasons of patch/patch.h holds.
 *
 * XRay's own runtime is not used. It can only be driven from the executable, is limited to 256
 * libraries, crashes on one that was closed, and its trampolines cost more than our whole hook.
 *
 * Other threads run the code while it is patched. Stopping them would take a signal, which the
 * program would notice, so each sled is switched by one aligned store: see encoding.c. */
#ifndef TF_PATCH_SLEDS_H
#define TF_PATCH_SLEDS_H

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

/* Whether the function at `address` has a rule. It runs under the lock, so it must not block. */
typedef bool tf_has_rule(uintptr_t address);

struct tf_sled_table;
struct tf_stubs; /* the addresses that patched sleds branch to */

/* Reads a module's section xray_instr_map into a list of tables. It calls libc. */
struct tf_sled_table *tf_sleds_read(const void *map, const void *map_end,
                                    struct tf_patching *result);

/* Frees a list that was not installed, and the tables of modules that were removed. */
void tf_sleds_free(struct tf_sled_table *list);

/* For the rest, the caller holds the lock of patch/patch.c. */

bool tf_sleds_are_installed(const void *map);

/* Makes the functions without a reason call `hooks`. `spared` is as for tf_sleds_set_off. What
 * cannot be installed stays in `*list`. Returns null, or why that is. */
const char *tf_sleds_install(struct tf_sled_table **list, const struct tf_stubs *hooks,
                             tf_has_rule *spared);

void tf_sleds_remove(const void *map);

/* For the function whose entry sled holds `address`. Setting a reason unpatches only the entry. */
enum tf_sled_outcome tf_sleds_set_throttled(uintptr_t address, bool throttled);

/* See tf_patch_count. */
void tf_sleds_set_counting(bool on);

/* Sets the reason `off` of all but the `spared`, and clears theirs. Null spares all. */
void tf_sleds_set_off(tf_has_rule *spared);

/* Unpatches the exits of a function whose entry is unpatched. */
void tf_sleds_remove_exits(uintptr_t address);

/* The same for all that are off, but for those marked as open since the last call. */
void tf_sleds_mark_open(uintptr_t address);
void tf_sleds_remove_exits_of_all(void);

#endif
