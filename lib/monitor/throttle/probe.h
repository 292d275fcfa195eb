/* Throttling must not hide a later change. A probe patches the throttled functions again. Its first
 * moment is a fair sample, from which their calls and time are estimated. Each is then unpatched
 * as soon as it shows itself as costly as before; one that does not is restored. */
#ifndef TF_MONITOR_THROTTLE_PROBE_H
#define TF_MONITOR_THROTTLE_PROBE_H

#include "base/clock.h"
#include "monitor/throttle/watch.h"

/* Probes get this much of the budget, or of 2 % if there is none. */
#define TF_PROBE_SHARE 0.15

/* The user's wishes. A time or count that is 0 does not apply. */
struct tf_throttle_rules {
    double budget;
    double long_ns; /* a function with such a mean is never throttled for the budget */
    uint64_t calls;
    double below_ns;
    double surcharge; /* what a call costs in all, as a multiple of its hooks */
};

/* Takes a function's rate and mean from its calls since the mark, made in `own_ns`. */
void tf_probe_learn(const struct tf_throttle_table *table, struct tf_watched *function,
                    double own_ns, double trust);

/* Adds `own_ns` of missed calls to the estimates of the functions that are unpatched. */
void tf_probe_estimate(const struct tf_throttle_table *table, double own_ns);

/* Begins, goes on with or ends a probe as the time has come, after a look. Returns the nanoseconds
 * until it wants the next. `room` is the share of the time that functions may cost on top of what
 * they do. */
double tf_probe_step(const struct tf_throttle_table *table, const struct tf_throttle_rules *rules,
                     const struct tf_usage *usage, double room);

bool tf_probe_is_running(void);

/* A function was throttled just now: it is too early to look at it again. */
void tf_probe_postpone(const struct tf_usage *usage);

/* The CPU time between two looks that was the program's own. Rates refer to it: unlike the wall
 * clock, it is exact over a fraction of a millisecond on a shared core. */
static inline double tf_own_cpu(const struct tf_usage *from, const struct tf_usage *to)
{
    return 1 + tf_own_time(to->cpu - from->cpu, to->function_cost - from->function_cost +
                                                    to->other_cost - from->other_cost);
}

/* A recursion has no inclusive time until it has returned. The sum over hundreds of threads is more
 * than tf_ticks_to_ns holds. */
static inline double tf_mean_ns(const struct tf_watched *function)
{
    uint64_t calls = function->now.calls - function->mark.calls;
    uint64_t ticks = function->now.ticks - function->mark.ticks;
    uint64_t own_ticks = function->now.own_ticks - function->mark.own_ticks;
    double ps = (double)(function->site.recursive && own_ticks > ticks ? own_ticks : ticks) *
                (double)TF_LOAD(tf_clock.tick_ps);
    return calls ? ps / 1000 / (double)calls : 0;
}

#endif
