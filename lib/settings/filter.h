/* Filter files in Score-P's syntax: which functions are not to be recorded. */
#ifndef TF_SETTINGS_FILTER_H
#define TF_SETTINGS_FILTER_H

#include <stdint.h>

#include "settings/text.h"

struct tf_filter;

/* Null after an error, which names file and line. */
struct tf_filter *tf_filter_load(const char *path, struct tf_error error);

void tf_filter_free(struct tf_filter *filter);

/* Null, or one line on something in the file that can be read in two ways. */
const char *tf_filter_warning(const struct tf_filter *filter);

/* Whether any rule is about source files. If not, nobody need read the debug information. */
bool tf_filter_needs_files(const struct tf_filter *filter);

/* The last rule that matches, by a number that rises through the file; or 0. A function with
 * several names, or a file with several paths, goes by the highest. Texts are null or empty where
 * unknown. Any thread may ask at any time. */
uint32_t tf_filter_file_rule(const struct tf_filter *filter, const char *file);
uint32_t tf_filter_name_rule(const struct tf_filter *filter, const char *name, const char *mangled);

/* Whether the rule with that number is an EXCLUDE. */
static inline bool tf_rule_excludes(uint32_t rule)
{
    return rule % 2;
}

#endif
