/* Hooks run between any two functions of the program, with its arguments and results still in
 * registers. So the recorder is compiled to use general registers only and calls no libc function.
 * What needs more goes through tf_call_preserving. */
#ifndef TF_ARCH_REGISTERS_H
#define TF_ARCH_REGISTERS_H

#if TF_TUNED
/* The function saves every general register that it changes. */
#define TF_KEEPS_REGISTERS __attribute__((no_caller_saved_registers))
/* A hook may be reached with a stack that is not aligned as the ABI says. */
#define TF_REALIGNS_STACK __attribute__((force_align_arg_pointer))
#else
#define TF_KEEPS_REGISTERS
#define TF_REALIGNS_STACK
#endif

/* Calls `function`, and restores every vector and x87 register and errno. About 0.3 us, and up to
 * 11 KiB of stack. */
void tf_call_preserving(void (*function)(void *), void *argument);

#endif
