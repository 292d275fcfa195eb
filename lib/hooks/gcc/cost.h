/* Measures what recording a function's call costs on this CPU, for the overhead budget. */
#ifndef TF_HOOKS_GCC_COST_H
#define TF_HOOKS_GCC_COST_H

#include <stdint.h>

struct tf_call_cost {
    uint64_t all_ps;
    /* The part that is spent outside the hooks. On some CPUs reading the clock waits for all that
     * came before, so that the program's work before and after a hook no longer overlaps. On
     * others that work goes on while the clock is read, and this is below 0. */
    int64_t stall_ps;
};

/* Runs the real hooks on a dummy thread state for about 0.1 ms. Zeros if the tables are full. */
struct tf_call_cost tf_instrument_cost(void);

#endif
