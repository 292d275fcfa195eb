/* Applies TRACEFIT_FILTER to a module's symbols, and hands the result to process/excluded.h. */
#ifndef TF_LOADER_EXCLUSIONS_H
#define TF_LOADER_EXCLUSIONS_H

#include "process/module.h"
#include "settings/text.h"

/* Reads the file, unless `path` is empty. False with one line in `error`. */
bool tf_exclusions_load(const char *path, struct tf_error error);

/* Looks up the functions of an instrumented module, before any of them runs. */
void tf_exclusions_add(struct tf_loaded *loaded);

#endif
