/* Hooks run between any two functions of the program, with its arguments and results still in
 * registers. So the recorder is compiled to use general registers only and calls no libc function.
 * What needs more goes through tf_call_preserving. */
#ifndef TF_ARCH_REGISTERS_H
#define TF_ARCH_REGISTERS_H

#include "cpu.h"

/* Calls `function`, and restores every vector and x87 register and errno. About 0.3 us, and up to
 * 11 KiB of stack. */
void tf_call_preserving(void (*function)(void *), void *argument);

#endif
