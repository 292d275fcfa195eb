/* Runs a function on another stack, for code that may find itself on a small one of the program's.
 * Async-signal-safe. */
#ifndef TF_ARCH_STACK_H
#define TF_ARCH_STACK_H

#include <stddef.h>

/* Calls `function(argument)` on the `size` bytes at `stack`, whose end is aligned to 16. A caller
 * on the signal stack must block signals or disable that stack: the kernel would take it for
 * unused, and put the next signal's frame over the caller's. */
void tf_call_on_stack(void *argument, void (*function)(void *), char *stack, size_t size);

#endif
