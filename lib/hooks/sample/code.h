/* Finds the module that a sampled address is in, and its unwind table. All of it is for a signal
 * handler that may have interrupted the dynamic linker or malloc, so it asks only the kernel. */
#ifndef TF_HOOKS_SAMPLE_CODE_H
#define TF_HOOKS_SAMPLE_CODE_H

#include "process/module.h"

struct tf_code {
    const struct tf_loaded *loaded; /* null if it is in no module, as the code of a JIT is */
    uintptr_t table;                /* its .eh_frame_hdr, or 0 */
};

/* Takes 10 KiB of stack. */
struct tf_code tf_code_at(uintptr_t address);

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
    *word = *(const uintptr_t *)address;
    return true;
}

#endif
