/* Keeps the program's floating-point traps and flags apart from our own arithmetic. */
#ifndef TF_ARCH_FP_ENVIRONMENT_H
#define TF_ARCH_FP_ENVIRONMENT_H

#include <fenv.h>

/* Returns what to restore. */
fenv_t tf_traps_disable(void);
void tf_traps_restore(const fenv_t *before);

#endif
