/* A file of /proc. It stays open, high above the program's descriptors: opening it each time would
 * cost more, and could take the number that the program expects from its next open. */
#ifndef TF_RECORD_PROC_FILE_H
#define TF_RECORD_PROC_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct tf_proc_file {
    long file;
    dev_t device;
    ino_t inode;
};

/* At start-up. */
struct tf_proc_file tf_proc_file_open(const char *path);

/* False for good once the program has closed the descriptor, or put another file there. Neither
 * this nor the next needs libc. */
bool tf_proc_file_is_open(struct tf_proc_file *source);

/* Returns the length of the text, which ends in a zero; or 0. */
size_t tf_proc_file_read(struct tf_proc_file *source, char *text, size_t size);

#endif
