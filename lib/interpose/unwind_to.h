/* Ends the calls that a jump skips, at the time of the jump.
 *
 * The shadow stack would notice most of them at its next event, from the stack pointer. But that
 * is late, and wrong if the next call has a larger frame or is made through untraced code. So the
 * files of this folder stand in for the functions that change stacks. Each is a pass-through. */
#ifndef TF_INTERPOSE_UNWIND_TO_H
#define TF_INTERPOSE_UNWIND_TO_H

#include <stdbool.h>
#include <stdint.h>

/* The thread is about to go on with the stack pointer `sp`. If that is where setjmp or getcontext
 * `returned`, calls that were inlined into their caller end too. Signal-safe. */
void tf_unwind_to(uintptr_t sp, bool returned);

#endif
