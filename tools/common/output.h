/* A file that a command writes. It appears whole or not at all, and replaces another only on
 * request. "-" is standard output. */
#ifndef TF_COMMON_OUTPUT_H
#define TF_COMMON_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

struct tf_output {
    FILE *file;
    char *path;
    char *temporary; /* its name until it is whole, or null */
    bool replace;
};

/* These return false after saying why. Check before long work; open only one at a time. */
bool tf_output_check(const char *path, bool replace);
bool tf_output_open(struct tf_output *output, const char *path, bool replace);
/* Without `keep` it only cleans up, and returns false. */
bool tf_output_close(struct tf_output *output, bool keep);

#endif
