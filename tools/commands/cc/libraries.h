/* The libraries of a link, found and read as the linker will. */
#ifndef TF_CC_LIBRARIES_H
#define TF_CC_LIBRARIES_H

#include <limits.h>
#include <stdbool.h>

#include "common/words.h"

/* Looks in the -L directories of `words`, and then in the system's. */
bool tf_search_library(const struct tf_words *words, const char *file, char path[PATH_MAX]);

/* The static archive that -lNAME means, if it means one. */
bool tf_search_archive(const struct tf_words *words, const char *name, char path[PATH_MAX]);

bool tf_archive_defines(const char *path, const char *symbol);

#endif
