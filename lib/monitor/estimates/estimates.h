/* Estimates what throttled functions do while no hook records them: their calls, by counting in
 * windows; and their time and their stalls, by looking at where the threads are. It does nothing
 * while no function is throttled. The throttle calls all this under its lock.
 *
 *   schedule.h   when to count           look.h       a look at the threads
 *   estimator.h  the arithmetic          sighting.h   from a stack to throttled calls
 *   tracked.h    one function's state    stalls.h     long calls */
#ifndef TF_MONITOR_ESTIMATES_ESTIMATES_H
#define TF_MONITOR_ESTIMATES_ESTIMATES_H

#include <stdbool.h>
#include <stdint.h>

/* On the program's first thread. Estimating takes up to 55 % of `budget`, a share of the time.
 * Recording a call costs `call_ns`. */
void tf_estimates_start(double budget, double call_ns);

/* `waited_ns` is as in struct tf_throttle_table. `all_cost_ns` is what tracing has cost so far. */
void tf_estimates_follow_usage(uint64_t waited_ns, double all_cost_ns);

/* Each time that the throttle runs: takes a step if one is due. With `wanted` false it rests as
 * soon as no thread is left in a call that was missed. */
void tf_estimates_run(bool wanted);

/* Before a function is patched or unpatched: takes a step, unless this run has had one. */
void tf_estimates_catch_up(void);

/* The last step, on any thread. */
void tf_estimates_finish(void);

/* The nanoseconds until the next step, or 0 while it rests. */
double tf_estimates_delay(void);

/* Writes the estimates into the image. */
void tf_estimates_publish(void);

/* What counting and sampling have cost the busiest thread, in nanoseconds. */
double tf_estimates_cost(void);

/* Whether a probe would now spoil a window that stands for a gap, or what is known of a stall. */
bool tf_estimates_need_quiet(void);

#endif
