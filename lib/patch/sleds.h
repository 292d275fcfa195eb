/* Patches the sleds that a compiler leaves at each function's entry and exits. A function is
 * patched while none of the reasons of patch/patch.h holds. XRay's sleds start unpatched, and GCC's
 * patched.
 *
 * Other threads run the code while it is patched. Stopping them would take a signal, which the
 * program would notice, so each sled is switched by one aligned store: see arch/x86_64/patch. */
#ifndef TF_PATCH_SLEDS_H
#define TF_PATCH_SLEDS_H

#include "patch/table.h"

enum tf_sled_outcome {
    TF_SLED_CHANGED,
    TF_SLED_MISSING, /* its module has sleds, but this function has none */
    TF_SLED_CLOSED,  /* its module has none now */
    TF_SLED_FAILED,
};

/* From the mildest to the worst. The middle two are because the system forbids writing to code. */
enum tf_sled_failure {
    TF_SLEDS_WORK,
    TF_SLEDS_STAY_PATCHED,
    TF_SLEDS_STAY_UNPATCHED,
    TF_SLEDS_OUT_OF_REACH,
    TF_SLEDS_BUSY, /* another thread keeps patching */
};

/* Whether the function at `address` has a rule. It runs under the lock, so it must not block. */
typedef bool tf_has_rule(uintptr_t address);

/* Frees a list that was not installed, and the tables of modules that were removed. */
void tf_sleds_free(struct tf_sled_table *list);

/* For the rest, the caller holds the lock of patch/patch.c. */

/* Leaves the functions without a reason patched, and no others. `spared` is as for
 * tf_sleds_set_off. What is installed already, or cannot be, stays in `*list`. */
enum tf_sled_failure tf_sleds_install(struct tf_sled_table **list, tf_has_rule *spared);

void tf_sleds_remove(const void *key);

/* For the function whose entry sled holds `address`. Setting a reason unpatches only the entry. */
enum tf_sled_outcome tf_sleds_set_throttled(uintptr_t address, bool throttled);

/* See tf_patch_count. False if some code could not be made writable. */
bool tf_sleds_set_counting(bool on);

/* Sets the reason `off` of all but the `spared`, and clears theirs. Null spares all. */
void tf_sleds_set_off(tf_has_rule *spared);

/* Unpatches the exits of a function whose entry is unpatched. */
void tf_sleds_remove_exits(uintptr_t address);

/* The same for all that are off, but for those marked as open since the last call. */
void tf_sleds_mark_open(uintptr_t address);
void tf_sleds_remove_exits_of_all(void);

#endif
