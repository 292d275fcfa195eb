/* What the sleds of GCC call, through stubs in their own module: see hooks/sled.h. */
#ifndef TF_HOOKS_FENTRY_HOOKS_H
#define TF_HOOKS_FENTRY_HOOKS_H

#include "patch/fentry_map.h"

/* In each module, so the layout never changes: see arch/x86_64/hooks/fentry/stubs.S. */
struct tracefit_fentry {
    uintptr_t enter, exit, count; /* where the stubs jump. While these are 0, they return */
    struct tf_fentry_stubs stubs;
};

/* Makes the stubs jump to the hooks. */
void tf_fentry_connect(struct tracefit_fentry *module);

#endif
