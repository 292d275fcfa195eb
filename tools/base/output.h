/* A file that a command writes. It appears whole or not at all, and replaces another only on
 * request. "-" is standard output. */
#ifndef TF_BASE_OUTPUT_H
#define TF_BASE_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct tf_output {
    FILE *file;
    char *path;
    char *draft; /* the name that it has until it is closed, or null */
};

/* These return false after saying why. */
bool tf_output_is_free(const char *path);
bool tf_output_open(struct tf_output *output, const char *path, bool replace);
/* Without `keep` it only cleans up, and returns false. */
bool tf_output_close(struct tf_output *output, bool keep);

#endif
