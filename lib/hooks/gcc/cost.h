/* Measures what recording a function's call costs on this CPU, for the overhead budget. */
#ifndef TF_HOOKS_GCC_COST_H
#define TF_HOOKS_GCC_COST_H

#include <stdint.h>

/* Runs the real hooks on a dummy thread state for about 50 us. 0 if the tables are full. */
uint64_t tf_instrument_call_ps(void);

#endif
