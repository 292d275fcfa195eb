/* Keeps the program's floating-point traps and flags apart from our own arithmetic. */
#ifndef TF_ARCH_FP_ENVIRONMENT_H
#define TF_ARCH_FP_ENVIRONMENT_H

#include <fenv.h>
#include <stdint.h>

/* Returns what to restore. On x86-64 both do without libm, which the program need not have. */
static inline fenv_t tf_traps_disable(void)
{
    fenv_t before;
#ifdef __x86_64__
    enum { X87_DEFAULT = 0x37f, SSE_DEFAULT = 0x1f80 };
    uint16_t control = X87_DEFAULT;
    __asm__ volatile("fnstenv %0; fnclex; fldcw %1" : "=m"(before) : "m"(control));
    before.__mxcsr = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(SSE_DEFAULT);
#else
    feholdexcept(&before);
#endif
    return before;
}

static inline void tf_traps_restore(const fenv_t *before)
{
#ifdef __x86_64__
    __asm__ volatile("fldenv %0" : : "m"(*before));
    __builtin_ia32_ldmxcsr(before->__mxcsr);
#else
    fesetenv(before);
#endif
}

#endif
