/* Filter files in Score-P's syntax: which functions are not to be recorded. */
#ifndef TF_SETTINGS_FILTER_H
#define TF_SETTINGS_FILTER_H

#include <stdbool.h>

#include "settings/text.h"

struct tf_filter;

/* Null after an error, which names file and line. */
struct tf_filter *tf_filter_load(const char *path, struct tf_error error);

void tf_filter_free(struct tf_filter *filter);

/* Whether any rule is about source files. If not, nobody need read the debug information. */
bool tf_filter_needs_files(const struct tf_filter *filter);

/* `file` and `mangled` are null or empty where unknown; a function without a file is judged by its
 * name alone. Allocates nothing and changes nothing, so any thread may ask at any time. */
bool tf_filter_excludes(const struct tf_filter *filter, const char *file, const char *name,
                        const char *mangled);

#endif
