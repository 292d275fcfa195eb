/* The shadow stack's part in swapcontext and setcontext.
 *
 * A fiber's open calls end in the timeline when it is left, and begin again on whichever thread
 * resumes it, without being counted again. In between they are kept on the fiber's own stack, so no
 * table grows with the number of fibers. */
#ifndef TF_INTERPOSE_FIBER_H
#define TF_INTERPOSE_FIBER_H

/* Of struct tf_fiber, which returns_twice.S makes room for. */
#define TF_FIBER_SIZE 800

#ifndef __ASSEMBLER__
#include <ucontext.h>

struct tf_fiber;

__typeof__(swapcontext) *tf_libc_swapcontext(void);

/* Returns tf_libc_swapcontext(). */
__typeof__(swapcontext) *tf_fiber_suspend(struct tf_fiber *fiber);

/* If a context is resumed a second time, `fiber` holds anything, and this acts as longjmp. */
void tf_fiber_resume(struct tf_fiber *fiber);

/* Ends all open calls: their fiber is left for good. */
void tf_fiber_abandon(void);
#endif

#endif
