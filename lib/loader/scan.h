/* Keeps the table of process/module.h in step with the dynamic linker. */
#ifndef TF_LOADER_SCAN_H
#define TF_LOADER_SCAN_H

#include <link.h>

#include "process/module.h"

/* Catches up with dlopen and dlclose, and gives regions that lack a module theirs. Cheap if nothing
 * has changed. It calls libc and the dynamic linker: not for hooks or signal handlers. */
TF_EXPORT void tf_modules_scan(void);

/* The entry of a module that is loaded now, even if no scan has seen it; or null.
 * Async-signal-safe. */
struct tf_loaded *tf_modules_notice(const struct dl_phdr_info *info);

/* The module is gone, and its addresses mean nothing any more. */
void tf_module_retire(struct tf_loaded *loaded);

#endif
