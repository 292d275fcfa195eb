/* Counts the children of fork that call instrumented functions, so that the summary can say what
 * the trace lacks. Safe in hooks. */
#ifndef TF_PROCESS_CHILDREN_H
#define TF_PROCESS_CHILDREN_H

#include <stdint.h>

void tf_children_init(void);

/* A call began on a thread that does not record. */
void tf_children_note_call(void);

/* In the parent: brings TF_LIMIT_FORKS up to date. */
uint64_t tf_children_count(void);

#endif
