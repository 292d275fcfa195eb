/* The period that TRACEFIT_SAMPLE_PERIOD=auto stands for. Pure arithmetic. */
#ifndef TF_HOOKS_SAMPLE_PERIOD_H
#define TF_HOOKS_SAMPLE_PERIOD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "settings/settings.h"

/* More often tells little more of a job, and less often too little of a short one. */
#define TF_SHORTEST_AUTO_PERIOD_NS 1e6
#define TF_LONGEST_AUTO_PERIOD_NS 1e8

/* The program then pays half as much again, to refill its caches. That was measured on GROMACS. */
#define TF_SAMPLE_AFTERMATH 1.5

/* `budget` is TRACEFIT_OVERHEAD, and a sample takes `cost_ns`. The rest of the budget is for the
 * hooks, the monitor thread and the flush. */
static inline uint64_t tf_auto_period_ns(double budget, double cost_ns)
{
    double share = budget * TF_SAMPLING_SHARE;
    double period = share > 0 ? TF_SAMPLE_AFTERMATH * cost_ns / share : 0;
    return (uint64_t)MIN(MAX(period, TF_SHORTEST_AUTO_PERIOD_NS), TF_LONGEST_AUTO_PERIOD_NS);
}

/* Each change restarts all timers, so small ones are not made. */
static inline bool tf_period_differs(uint64_t period_ns, uint64_t wanted_ns)
{
    return 4 * wanted_ns > 5 * period_ns || 3 * wanted_ns < 2 * period_ns;
}

#endif
