/* The lines of a source file, as text that is safe to show. */
#ifndef TF_SOURCE_SOURCE_H
#define TF_SOURCE_SOURCE_H

#include <stdint.h>

#include "common/memory.h"
#include "common/words.h"

struct tf_source_file {
    char *path;        /* where it was found, or else where it should be */
    char *problem;     /* why it cannot be read, or null */
    uint64_t modified; /* in seconds since 1970 */
    char *bytes;
    TF_ARRAY(uint32_t) starts; /* of each line, and then the end */
};

/* Looks in `directories` first: see search.h. */
struct tf_source_file tf_source_read(const char *path, const struct tf_words *directories);

static inline uint32_t tf_source_length(const struct tf_source_file *file)
{
    return file->starts.count ? (uint32_t)file->starts.count - 1 : 0;
}

/* A line, counted from 1, as text to free; null if there is no such line. It is valid UTF-8, with
 * blanks for tabs and \xNN for control characters and stray bytes. A long one ends in "...". */
char *tf_source_line(const struct tf_source_file *file, uint32_t line);

void tf_source_free(struct tf_source_file *file);

#endif
