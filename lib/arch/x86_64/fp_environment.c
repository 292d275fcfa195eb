/* By hand, since the functions of <fenv.h> are in libm, which the program need not have. */
#include "arch/fp_environment.h"

#include <stdint.h>

fenv_t tf_traps_disable(void)
{
    enum { X87_DEFAULT = 0x37f, SSE_DEFAULT = 0x1f80 };
    fenv_t before;
    uint16_t control = X87_DEFAULT;
    __asm__ volatile("fnstenv %0; fnclex; fldcw %1" : "=m"(before) : "m"(control));
    before.__mxcsr = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(SSE_DEFAULT);
    return before;
}

void tf_traps_restore(const fenv_t *before)
{
    __asm__ volatile("fldenv %0" : : "m"(*before));
    __builtin_ia32_ldmxcsr(before->__mxcsr);
}
