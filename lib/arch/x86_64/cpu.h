/* What hooks need of x86-64, inline. generic/cpu.h has the same names. */
#ifndef TF_ARCH_X86_64_CPU_H
#define TF_ARCH_X86_64_CPU_H

#include <stdbool.h>

#include "arch/compiler.h"

/* The function saves every general register that it changes. */
#define TF_KEEPS_REGISTERS __attribute__((no_caller_saved_registers))
/* A hook may be reached with a stack that is not aligned as the ABI says. */
#define TF_REALIGNS_STACK __attribute__((force_align_arg_pointer))

/* Whether tf_syscall6 enters the kernel itself, and not through libc. */
#define TF_HAS_RAW_SYSCALL true
/* Whether there is a time-stamp counter (TSC) to read. */
#define TF_HAS_TSC true

/* The TSC in units of 16 cycles. */
TF_INLINE uint64_t tf_tsc_ticks(void)
{
    uint64_t low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return high << 28 | low >> 4;
}

/* Whether the TSC runs at one rate on all cores, as far as the CPU and the kernel know. */
bool tf_tsc_is_invariant(void);

/* For the body of a spin loop. */
#define tf_cpu_relax() __builtin_ia32_pause()

#endif
