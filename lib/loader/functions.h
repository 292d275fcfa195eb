/* A module's functions, for filters and region rules. */
#ifndef TF_LOADER_FUNCTIONS_H
#define TF_LOADER_FUNCTIONS_H

#include "process/module.h"
#include "symbols/symbols.h"

/* `symbol->start` is an address in the process here. */
typedef void (*tf_function_visitor)(const struct tf_symbol *symbol, void *context);

/* By rising address. False, after a warning, if its symbols cannot be read. */
bool tf_functions_each(const struct tf_loaded *loaded, bool with_files, tf_function_visitor visit,
                       void *context);

#endif
