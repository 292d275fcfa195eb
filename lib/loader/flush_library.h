/* The flush library, which brings OTF2, libdw and the demangler. It is loaded only when needed, and
 * privately, so that the program neither pays for those nor sees them: linked, they would cost
 * every start, and could clash with the program's own versions. This is dlopen with RTLD_LOCAL. A
 * separate process could not reach the other ranks, as the flush does through MPI. */
#ifndef TF_LOADER_FLUSH_LIBRARY_H
#define TF_LOADER_FLUSH_LIBRARY_H

#include "process/module.h"
#include "symbols/symbols.h"

/* The address of `name` in it. Null, after saying why, if it cannot be had. */
void *tf_flush_library_symbol(const char *name);

#define TF_FLUSH_FUNCTION(function) ((__typeof__(function) *)tf_flush_library_symbol(#function))

/* `symbol->start` is an address in the process here. */
typedef void (*tf_function_visitor)(const struct tf_symbol *symbol, void *context);

/* A module's functions by rising address, for filters and region rules. False, after a warning, if
 * its symbols cannot be read. */
bool tf_functions_each(const struct tf_loaded *loaded, bool with_files, tf_function_visitor visit,
                       void *context);

#endif
