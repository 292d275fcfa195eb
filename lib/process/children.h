/* What child processes did, so that the summary can say what the trace lacks. Safe in hooks. */
#ifndef TF_PROCESS_CHILDREN_H
#define TF_PROCESS_CHILDREN_H

#include <stdint.h>

void tf_children_init(void);

/* A call began on a thread that does not record. In a child of fork, the first counts the child. */
void tf_children_count_call(void);

/* In the parent: the children that called instrumented functions. Updates TF_LIMIT_FORKS. */
uint64_t tf_children_count(void);

/* User and system time, as getrusage has it for `who`. */
uint64_t tf_cpu_time_us(int who);

/* That of the children which have been waited for since tf_children_init. */
uint64_t tf_children_cpu_us(void);

#endif
