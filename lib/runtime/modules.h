/* Registers instrumented executables and libraries. Each has module_stub.c linked in, which calls
 * these. Programs that were built with any release do, so they never change. */
#ifndef TF_RUNTIME_MODULES_H
#define TF_RUNTIME_MODULES_H

#include "hooks/fentry/hooks.h"
#include "hooks/gcc/entry.h"

/* `address` lies in the module. The other two bound its xray_instr_map, or are null. */
TF_EXPORT void tracefit_module_loaded(const void *address, const void *sleds,
                                      const void *sleds_end);

/* In its place, for a module that has the stubs of GCC's sleds. It connects them if any are used.
 */
TF_EXPORT void tracefit_module_loaded_with(struct tracefit_fentry *fentry, const void *sleds,
                                           const void *sleds_end);

/* Once with the start of its xray_instr_map or null, and once with its `stubs.exit` if it has one.
 */
TF_EXPORT void tracefit_module_unloading(const void *sleds);

/* After it is loaded: sets `enter` and `exit` in the module's `hooks`. */
TF_EXPORT void tracefit_module_connect(struct tracefit_hooks *hooks, int has_sleds);

#endif
