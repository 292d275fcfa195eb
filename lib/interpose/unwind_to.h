/* Ends the calls that a jump skips, at the time of the jump.
 *
 * The shadow stack would notice most of them at its next event, from the stack pointer. But that
 * is late, and wrong if the next call has a larger frame or is made through untraced code. So
 * longjmp, setcontext and the unwinder are interposed, and call this before they jump. */
#ifndef TF_INTERPOSE_UNWIND_TO_H
#define TF_INTERPOSE_UNWIND_TO_H

#include <stdbool.h>
#include <stdint.h>

/* The thread is about to go on with the stack pointer `sp`. `at_setjmp` says that it does so where
 * setjmp or getcontext returned: calls that were inlined into their caller then end too.
 * Async-signal-safe. */
void tf_unwind_to(uintptr_t sp, bool at_setjmp);

#endif
