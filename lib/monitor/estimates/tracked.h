/* A function that is throttled, or has been: all that goes into its estimates. */
#ifndef TF_MONITOR_ESTIMATES_TRACKED_H
#define TF_MONITOR_ESTIMATES_TRACKED_H

#include "image/estimates.h"
#include "image/throttle.h"
#include "monitor/estimates/estimator.h"

/* Samples know a function only if its region has an address among so many of its first bytes. */
#define TF_ENTRY_BYTES 16U

/* A probe that has seen this many calls knows whether they are still short. */
#define TF_TELLING_CALLS 64U

/* The code that a function was found in while it stalled on the CPU. Its samples there tell where a
 * stall began, unless its usual calls run that code too. */
struct tf_slow_code {
    uintptr_t low, high;
    uint32_t usual, usual_inside; /* samples since, while its calls were short */
};

struct tf_tracked {
    struct tf_tracked *next;
    struct tf_throttle *stored;
    struct tf_estimates_entry *entry; /* in the image, or else `spare` */
    struct tf_estimates_entry spare;

    bool unpatched;
    bool switched;       /* in the open window, whose rate then says nothing */
    double unpatched_ns; /* since the last look; less the time now, while it is unpatched */

    /* The throttle keeps these current. */
    float rate;               /* by the probes: calls per nanosecond of the busiest thread */
    float mean_ns, own_share; /* by the probes: of one call, without its hooks */

    uintptr_t address;
    bool is_hidden;   /* from samples: it has no unwind table, or its sled comes too late */
    unsigned slot;    /* see record/counters.h */
    uint32_t moved;   /* its calls on the thread that is being looked at, since the look before */
    double busy_at;   /* when a window last found it too hot to be patched, in tf_monotonic_ns */
    double top_calls; /* in the open window, summed over the thread with most in each interval */
    uint32_t most_moved;
    struct tf_activity_seen interval; /* since the last look */
    struct tf_estimator estimator;
    struct tf_slow_code slow;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `function` is declared
#define TF_FOR_EACH_TRACKED(function)                                                              \
    for (struct tf_tracked *function = tf_tracked_first(); function; function = function->next)
// NOLINTEND(bugprone-macro-parentheses)

struct tf_tracked *tf_tracked_first(void);

/* Null if there is no memory. It takes about 500 bytes outside the buffer. */
struct tf_tracked *tf_tracked_new(struct tf_throttle *stored);

void tf_tracked_set_unpatched(struct tf_tracked *function, bool unpatched);

/* For how long it was unpatched between the last call and `now_ns`, of tf_monotonic_ns. */
double tf_tracked_take_unpatched_ns(struct tf_tracked *function, uint64_t now_ns);

/* Gives it a counter, and another if its library has moved. It has none while that is closed. */
void tf_tracked_follow_module(struct tf_tracked *function);

/* Null unless that region is of a tracked function with a counter. */
struct tf_tracked *tf_tracked_of(const struct tf_region *region);

/* Notes that `holder` has `ns` of the function's own time in its exclusive time. */
void tf_tracked_hold(struct tf_tracked *function, tf_ref holder, double ns);

/* Writes its estimates into the image. */
void tf_tracked_publish(struct tf_tracked *function, double sample_period_ns);

/* The image's section, or null if there is no room for it. */
struct tf_estimates_table *tf_tracked_table(void);

#endif
