/* The formats of tracefit export, one to a file. See docs/analysis.md. */
#ifndef TF_EXPORT_FORMATS_H
#define TF_EXPORT_FORMATS_H

#include <stdio.h>

#include "analysis/call_tree.h"
#include "read/archive/archive.h"
#include "settings/ranges.h"

/* `title` names what the tree stands for: the program, or one of its threads. */
void tf_write_callgrind(FILE *file, const struct tf_profile *profile,
                        const struct tf_call_tree *tree, const char *title);
/* Each stack begins with `prefix`, which is empty or ends in a semicolon. */
void tf_write_folded(FILE *file, const struct tf_profile *profile, const struct tf_call_tree *tree,
                     const char *prefix);
void tf_write_csv(FILE *file, const struct tf_profile *profile, const struct tf_ranges *ranks,
                  bool per_thread);
/* False after saying which events cannot be read. */
bool tf_write_perfetto(FILE *file, struct tf_archive *archive, const struct tf_ranges *ranks);

#endif
