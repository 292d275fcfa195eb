#include "arch/stack.h"

#include <ucontext.h>

/* makecontext is specified for int arguments only, but glibc passes on whole registers. */
void tf_call_on_stack(void *argument, void (*function)(void *), char *stack, size_t size)
{
    /* They take kilobytes, so they lie at the top of the new stack. */
    ucontext_t *inside = (ucontext_t *)(stack + size) - 2, *outside = inside + 1;
    getcontext(inside);
    inside->uc_stack = (stack_t){.ss_sp = stack, .ss_size = size - 2 * sizeof *inside};
    inside->uc_link = outside;
    makecontext(inside, (void (*)(void))function, 1, argument);
    swapcontext(outside, inside);
}
