/* The bytes of one XRay sled on x86-64: as clang leaves them, patched, and unpatched. */
#ifndef TF_ARCH_X86_64_PATCH_XRAY_SLED_H
#define TF_ARCH_X86_64_PATCH_XRAY_SLED_H

#include <stdbool.h>
#include <stdint.h>

#define TF_SLED_VERSION 2

/* A sled is a 5-byte call or jump and padding. */
#define TF_SLED_SIZE 11
#define TF_SLED_BRANCH_SIZE 5

/* Before a conditional jump, a sled begins with one of its own: see xray_sled.c. */
#define TF_SLED_GUARD_SIZE 2

/* Those after these are for custom events, and stay as they are. */
enum tf_sled_kind { TF_SLED_ENTRY, TF_SLED_EXIT, TF_SLED_TAIL, TF_SLED_ENTRY_WITH_ARGUMENTS };

/* An entry of xray_instr_map. Each address is relative to its own field. */
struct tf_sled {
    int64_t address;
    int64_t function;
    uint8_t kind, always, version, padding[13];
};

static inline uintptr_t tf_sled_code(const struct tf_sled *sled)
{
    return (uintptr_t)&sled->address + (uintptr_t)sled->address;
}

static inline uintptr_t tf_sled_function(const struct tf_sled *sled)
{
    return (uintptr_t)&sled->function + (uintptr_t)sled->function;
}

static inline bool tf_sled_is_entry(const struct tf_sled *sled)
{
    return sled->kind == TF_SLED_ENTRY || sled->kind == TF_SLED_ENTRY_WITH_ARGUMENTS;
}

/* Whether a sled that was never written, and what it precedes, are of a form that we know. A return
 * thunk is not, nor a return that pops arguments. */
bool tf_sled_is_known(const struct tf_sled *sled);

struct tf_stubs {
    uintptr_t enter, leave, tail, conditional_tail, count;
};

/* Branch targets that lead from code between `low` and `high` to `hooks`, or null. A branch reaches
 * 2 GiB, so code that is further away goes through a page of jumps that is mapped near it. One
 * caller at a time, always with the same `hooks`. */
const struct tf_stubs *tf_stubs_near(uintptr_t low, uintptr_t high, const struct tf_stubs *hooks);

/* Its page is writable. Other threads may be running it. */
void tf_sled_write(const struct tf_sled *sled, const struct tf_stubs *stubs, bool patched);

#endif
