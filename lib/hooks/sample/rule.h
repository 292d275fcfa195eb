/* How to get from a frame to its caller's.
 *
 * libunwind reads the unwind tables, but through accessors of ours, as if for another process: its
 * local mode calls the dynamic linker and malloc, which a signal may have interrupted. It takes
 * microseconds for a frame, so what it did is put as a rule that can be cached.
 *
 * There is no plainer way: backtrace() and libgcc's unwinder may take locks and crash on a bad
 * frame, libdw allocates, and frame pointers are missing from most optimised code. */
#ifndef TF_HOOKS_SAMPLE_RULE_H
#define TF_HOOKS_SAMPLE_RULE_H

#include <ucontext.h>

#include "base/system.h"
#include "loader/code.h"

/* Where the caller's stack pointer is. */
enum tf_unwind_method {
    TF_UNWIND_FROM_SP = 1, /* `size` words above this register */
    TF_UNWIND_FROM_BP,
    TF_UNWIND_AT_BP,   /* stored `size` words below it: GCC has realigned the stack */
    TF_UNWIND_COMPLEX, /* libunwind has to step each time, as in a signal's frame */
    TF_UNWIND_OUTERMOST,
    TF_UNWIND_NO_TABLE,
};

struct tf_unwind_rule {
    uint32_t method : 3;
    uint32_t owner : 2;    /* left to the caller */
    uint32_t saved_bp : 6; /* in words below the caller's stack pointer, or 0 if it is kept */
    uint32_t size : 21;
};

struct tf_registers {
    uintptr_t ip, sp, bp;
    const ucontext_t *others; /* known in the innermost frame only */
};

/* Pages that were found readable. Start with zeros, and do not keep it beyond one sample. */
struct tf_pages {
    uintptr_t known[16];
};

/* False if `address` is not aligned or cannot be read. */
__attribute__((no_sanitize("address"))) static inline bool
tf_read_word(struct tf_pages *pages, uintptr_t address, uintptr_t *word)
{
    uintptr_t page = address & ~(uintptr_t)4095;
    uintptr_t *known = &pages->known[page / 4096 % (sizeof pages->known / sizeof *pages->known)];
    if (address % sizeof *word || !page || (*known != page && !tf_is_readable(page)))
        return false;
    *known = page;
    *word = *(const uintptr_t *)address; // NOLINT(clang-analyzer-core.FixedAddressDereference)
    return true;
}

/* Loads libunwind, out of the program's sight. Returns null, or why it could not. */
const char *tf_unwind_load(void);

/* `*function` becomes the start of the function around `ip`, or 0. */
struct tf_unwind_rule tf_unwind_rule_at(struct tf_code code, uintptr_t ip, struct tf_pages *pages,
                                        uintptr_t *function);

/* For TF_UNWIND_COMPLEX. Makes `registers` the caller's, with an `ip` inside its instruction. */
bool tf_unwind_step(struct tf_pages *pages, struct tf_registers *registers);

#endif
