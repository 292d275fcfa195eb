/* Maps the buffer's memory, on the NUMA node of the process's CPUs. */
#ifndef TF_BUFFER_MEMORY_H
#define TF_BUFFER_MEMORY_H

#include <stddef.h>

/* Maps `size` bytes of zeros near the process's CPUs: those of the open, empty `file` unless that
 * is -1. `place` gets the hwloc objects that hold all those CPUs. Returns null with errno on
 * failure. */
void *tf_memory_map(size_t size, int file, char *place, size_t place_size);

/* Faults all pages in, so that a lack of memory shows now and not at hour six. */
void tf_memory_touch(void *memory, size_t size);

/* In a child of fork: puts zeros in the place of the parent's buffer. */
void tf_memory_disown(void *memory, size_t size);

#endif
