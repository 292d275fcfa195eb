/* The names of x86_64/cpu.h, which explains them, for any CPU. */
#ifndef TF_ARCH_GENERIC_CPU_H
#define TF_ARCH_GENERIC_CPU_H

#include <stdbool.h>

#include "arch/compiler.h"

/* Every hook is an ordinary call. */
#define TF_KEEPS_REGISTERS
#define TF_REALIGNS_STACK

#define TF_HAS_RAW_SYSCALL false
#define TF_HAS_TSC false
#define tf_tsc_ticks() UINT64_C(0)
#define tf_tsc_is_invariant() false
#define tf_cpu_relax() ((void)0)

#endif
