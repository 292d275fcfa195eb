/* An alternate signal stack for each thread, so that a handler can run when the thread's own stack
 * has overflowed. It never takes the place of one that the program has set. */
#ifndef TF_PROCESS_SIGNAL_STACK_H
#define TF_PROCESS_SIGNAL_STACK_H

#include <stdbool.h>
#include <stddef.h>

/* The low end of a new stack of any kind, above guard pages; or null. */
char *tf_stack_map(size_t size);

/* A signal stack for a thread that is yet to start, or null. That thread calls
 * tf_signal_stack_adopt; if it never starts, its creator unmaps the stack. A few that were
 * unmapped are kept for reuse. */
void *tf_signal_stack_map(void);
void tf_signal_stack_unmap(void *stack);

/* The rest are for the calling thread, and make system calls only. */

void tf_signal_stack_adopt(void *stack);

/* Maps ours if need be, and installs it unless the thread has one. */
void tf_signal_stack_provide(void);

/* Installs ours again, now that the program has taken its own away. */
void tf_signal_stack_restore(void);

/* The thread is ending. */
void tf_signal_stack_free(void);

/* Whether ours begins at `low`. */
bool tf_signal_stack_is_ours(const void *low);

#endif
