/* A file of /proc. It stays open: opening it each time would cost more, and could take the number
 * that the program expects from its next open. */
#ifndef TF_BASE_PROC_FILE_H
#define TF_BASE_PROC_FILE_H

#include <stddef.h>

#include "base/descriptors.h"

/* At start-up. */
void tf_proc_file_open(struct tf_descriptor *source, const char *path);

/* Returns the length of the text, which ends in a zero; or 0. It needs no libc. */
size_t tf_proc_file_read(const struct tf_descriptor *source, char *text, size_t size);

#endif
