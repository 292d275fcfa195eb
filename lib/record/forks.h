/* A child of fork is not traced. It finds zeros where the buffer was, which every hook takes as
 * "do nothing", and it never writes to its parent's buffer or output. */
#ifndef TF_RECORD_FORKS_H
#define TF_RECORD_FORKS_H

#include <stdbool.h>
#include <sys/types.h>

/* Once the buffer is set up. */
void tf_forks_start(void);

/* For the handler of SIGSEGV. A buffer in a file (TRACEFIT_PERSIST) is unmapped in a child, and a
 * raw fork or clone runs no handler that would put zeros there. True if `address` lay in that
 * hole, which now holds them. */
bool tf_forks_handle_fault(const void *address);

/* For a kind of fork that runs no pthread_atfork handlers: calls it between ours. */
pid_t tf_forks_call(pid_t (*make_child)(void));

#endif
