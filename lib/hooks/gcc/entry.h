/* The ways into the hooks of -finstrument-functions, and on to hooks of the program's own. */
#ifndef TF_HOOKS_GCC_ENTRY_H
#define TF_HOOKS_GCC_ENTRY_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/compiler.h"

struct tracefit_hooks;
typedef void tf_function_hook(void *function, void *call_site);
typedef void tf_module_hook(void *function, void *call_site, const struct tracefit_hooks *hooks);

/* In each module, so the layout never changes: see runtime/module_stub.c. */
struct tracefit_hooks {
    tf_module_hook *enter, *exit; /* what the module calls */
    /* What the hooks' names mean in it, or null if it was linked without --wrap. */
    tf_function_hook *linked_enter, *linked_exit;
};

/* Until this is called, the hooks that the library exports do nothing. */
void tf_instrument_open(void);

/* A jump to `sp` may leave a hook of the program's. */
void tf_instrument_unwind_to(uintptr_t sp);

/* Chooses `enter` and `exit`. If the program has hooks of its own they are called too, and unless
 * `records`, only they. Returns one of those that takes calls of the module past us, or null. */
const void *tf_instrument_connect(struct tracefit_hooks *hooks, bool records);

#endif
