/* The module that an address is in, and its unwind table. A signal may have interrupted the dynamic
 * linker or malloc, so this asks only the kernel. */
#ifndef TF_LOADER_CODE_H
#define TF_LOADER_CODE_H

#include "process/module.h"

struct tf_code {
    const struct tf_loaded *loaded; /* null if it is in no module, as the code of a JIT is */
    uintptr_t table;                /* its .eh_frame_hdr, or 0 */
};

/* The module must stay meanwhile, as it does if `address` is on the calling thread's stack. Takes
 * 10 KiB of stack. */
struct tf_code tf_code_at(uintptr_t address);

#endif
