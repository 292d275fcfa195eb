/* Reads the small files of /proc by raw system calls. Each read returns the length of the
 * text, which it ends with a zero; or 0, and then leaves `text` as it was. */
#ifndef TF_BASE_PROC_FILE_H
#define TF_BASE_PROC_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "base/descriptors.h"

/* At start-up, for a file that is read again and again. It stays open: opening it each time would
 * cost more, and could take the number that the program expects from its next open. */
void tf_proc_file_open(struct tf_descriptor *source, const char *path);
size_t tf_proc_file_read(const struct tf_descriptor *source, char *text, size_t size);

size_t tf_proc_read(const char *path, char *text, size_t size);

/* Reads /proc/self/task/TID/NAME. */
size_t tf_proc_read_thread(uint32_t tid, const char *name, char *text, size_t size);

/* What all of these have read so far, which the kernel counts as I/O of the process. */
struct tf_proc_reads {
    uint64_t calls, bytes;
};

struct tf_proc_reads tf_proc_reads(void);

/* 0 if `label` is not in `text`. */
uint64_t tf_number_after(const char *text, const char *label, int base);

#endif
