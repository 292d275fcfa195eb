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

/* A run of this length has paid for its start and for writing the trace. */
#define TF_LONG_RUN_NS 3e10

/* `budget` is TRACEFIT_OVERHEAD, and a sample costs `cost_ns`. The samples of a long run without
 * function hooks take twice their usual share. The rest is for MPI, OpenMP and the monitor thread.
 */
static inline uint64_t tf_auto_period_ns(double budget, double cost_ns, double elapsed_ns,
                                         bool beside_hooks)
{
    double share =
        budget * TF_SAMPLING_SHARE * (beside_hooks || elapsed_ns < TF_LONG_RUN_NS ? 1 : 2);
    double period = share > 0 ? cost_ns / share : 0;
    return (uint64_t)MIN(MAX(period, TF_SHORTEST_AUTO_PERIOD_NS), TF_LONGEST_AUTO_PERIOD_NS);
}

/* Each change restarts all timers, so small ones are not made. */
static inline bool tf_period_differs(uint64_t period_ns, uint64_t wanted_ns)
{
    return 4 * wanted_ns > 5 * period_ns || 3 * wanted_ns < 2 * period_ns;
}

#endif
