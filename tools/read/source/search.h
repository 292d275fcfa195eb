/* Where a file of the run may be now. */
#ifndef TF_SOURCE_SEARCH_H
#define TF_SOURCE_SEARCH_H

#include "common/words.h"

/* What exists under one of `directories` with an end of `path` and then `suffix`: the first
 * directory first, and in each the longest end first. Adds these to `found`. */
void tf_search_file(struct tf_words *found, const struct tf_words *directories, const char *path,
                    const char *suffix);

#endif
