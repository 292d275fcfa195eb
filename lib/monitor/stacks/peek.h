/* Reads the program's memory through the kernel, since another thread may unmap it at any time.
 * Like all of this folder, it needs no malloc. The cache is under the lock of frames.c. */
#ifndef TF_MONITOR_STACKS_PEEK_H
#define TF_MONITOR_STACKS_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether a seccomp filter is on. It might answer an unusual system call by ending the process. */
bool tf_calls_are_filtered(void);

/* Returns how many bytes could be read, from the first on. */
size_t tf_peek(void *into, uintptr_t address, size_t size);

/* The same for the calling thread's own stack, on any thread: it takes no descriptor. */
size_t tf_peek_own_stack(uintptr_t *words, uintptr_t sp, size_t size);

/* For code and unwind tables, which are cached until tf_peek_forget. True if all could be read. */
bool tf_peek_constant(void *into, uintptr_t address, size_t size);
void tf_peek_forget(void);

#endif
