/* Throttling must not hide a later change. A probe patches the throttled functions again. Each is
 * then unpatched as soon as it shows itself as costly as before; one that does not is restored.
 *
 * Hooks slow a short function many times over, and by how much depends on the function. So what a
 * probe finds is only the estimates' last resort: see monitor/estimates. */
#ifndef TF_MONITOR_THROTTLE_PROBE_H
#define TF_MONITOR_THROTTLE_PROBE_H

#include "monitor/throttle/hot.h"
#include "monitor/throttle/usage.h"

/* Probes get this much of tf_probe_budget. */
#define TF_PROBE_SHARE 0.1

/* When to throttle, from the settings. A budget or count that is 0 does not apply. */
struct tf_throttle_limits {
    double budget;  /* TRACEFIT_OVERHEAD, as a fraction */
    double long_ns; /* a function with such a mean is never throttled for the budget */
    uint64_t calls; /* the fixed rule: so many calls, with a mean below `below_ns` */
    double below_ns;
    double cost_factor; /* what a call costs with its flush, as a multiple of its hooks */
};

/* What probes and estimates take their shares of. */
static inline double tf_probe_budget(const struct tf_throttle_limits *limits)
{
    return limits->budget > 0 ? limits->budget : 0.02;
}

/* Moves a tracked function's rate and mean, by `weight` of 1, towards those of its calls since the
 * baseline, which were made in `own_ns`. */
void tf_probe_learn(const struct tf_throttle_table *table, struct tf_hot *function, double own_ns,
                    double weight);

/* After a reading: begins, continues or ends a probe. Returns the nanoseconds until it needs the
 * next. `room` is the share of the time that functions may cost on top of what they do. */
double tf_probe_step(const struct tf_throttle_table *table, const struct tf_throttle_limits *limits,
                     const struct tf_usage *usage, double room);

bool tf_probe_is_running(void);

/* A function was throttled just now: it is too early to probe it. */
void tf_probe_postpone(const struct tf_usage *usage);

#endif
