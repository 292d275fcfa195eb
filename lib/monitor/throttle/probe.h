/* Throttling must not hide a later change. A probe patches the throttled functions again. Its first
 * moment is a fair sample, from which their calls and time are estimated. Each is then unpatched
 * as soon as it shows itself as costly as before; one that does not is restored. */
#ifndef TF_MONITOR_THROTTLE_PROBE_H
#define TF_MONITOR_THROTTLE_PROBE_H

#include "monitor/throttle/hot.h"
#include "monitor/throttle/usage.h"

/* Probes get this much of the budget, or of 2 % if there is none. */
#define TF_PROBE_SHARE 0.15

/* When to throttle, from the settings. A budget or count that is 0 does not apply. */
struct tf_throttle_limits {
    double budget;  /* TRACEFIT_OVERHEAD, as a fraction */
    double long_ns; /* a function with such a mean is never throttled for the budget */
    uint64_t calls; /* the fixed rule: so many calls, with a mean below `below_ns` */
    double below_ns;
    double cost_factor; /* what a call costs with its flush, as a multiple of its hooks */
};

/* Moves a function's rate and mean, by `weight` of 1, towards those of its calls since the
 * baseline, which were made in `own_ns`. */
void tf_probe_learn(const struct tf_throttle_table *table, struct tf_hot *function, double own_ns,
                    double weight);

/* Adds `own_ns` of missed calls to the estimates of the functions that are unpatched. */
void tf_probe_estimate(const struct tf_throttle_table *table, double own_ns);

/* After a reading: begins, continues or ends a probe. Returns the nanoseconds until it needs the
 * next. `room` is the share of the time that functions may cost on top of what they do. */
double tf_probe_step(const struct tf_throttle_table *table, const struct tf_throttle_limits *limits,
                     const struct tf_usage *usage, double room);

bool tf_probe_is_running(void);

/* A function was throttled just now: it is too early to probe it. */
void tf_probe_postpone(const struct tf_usage *usage);

#endif
