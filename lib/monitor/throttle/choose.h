/* Which functions to unpatch. Arithmetic only. */
#ifndef TF_MONITOR_THROTTLE_CHOOSE_H
#define TF_MONITOR_THROTTLE_CHOOSE_H

#include <stdbool.h>
#include <stddef.h>

struct tf_candidate {
    double saving;  /* what unpatching it would have saved */
    double mean_ns; /* of its calls: the shorter, the less one of them tells */
    bool chosen;
    void *function; /* the caller's */
};

/* Chooses candidates that together save `excess`, or all if they cannot. It prefers those that save
 * most and tell least, and none that it chooses could be left out. */
void tf_choose(struct tf_candidate *candidates, size_t count, double excess);

#endif
