/* Shell patterns, as fnmatch reads them with no flags in the C locale.
 *
 * fnmatch itself follows the program's locale, may allocate, and cannot match part of a string. */
#ifndef TF_SETTINGS_GLOB_H
#define TF_SETTINGS_GLOB_H

#include <stdbool.h>
#include <stddef.h>

bool tf_glob_match(const char *pattern, const char *text, size_t length);

/* If the pattern matches one text only, turns it into that text and returns true. */
bool tf_glob_make_literal(char *pattern);

#endif
