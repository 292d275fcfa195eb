#include "arch/fp_environment.h"

fenv_t tf_traps_disable(void)
{
    fenv_t before;
    feholdexcept(&before);
    return before;
}

void tf_traps_restore(const fenv_t *before)
{
    fesetenv(before);
}
