/* When calls are counted. Arithmetic only; times are nanoseconds.
 *
 * While counting fits its share of the budget, one window follows another and the counts are exact.
 * Otherwise time is cut into cycles, each with one window at a random place. A cycle is planned
 * before it begins, so every moment of it has the same known chance to be counted, whatever the
 * program does then. */
#ifndef TF_MONITOR_ESTIMATES_SCHEDULE_H
#define TF_MONITOR_ESTIMATES_SCHEDULE_H

#include <stdint.h>

#define TF_ADVANCE_NS 1e9

/* What some work may cost: a share of the time that has passed, and of TF_ADVANCE_NS. */
struct tf_allowance {
    double share;
    double spent;
};

static inline double tf_credit(const struct tf_allowance *allowance, double time)
{
    return allowance->share * (time + TF_ADVANCE_NS) - allowance->spent;
}

/* The share of the time that it may take now, to spend its credit or repay its debt in `horizon`.
 */
static inline double tf_allowed_share(const struct tf_allowance *allowance, double time,
                                      double horizon)
{
    double share = allowance->share + tf_credit(allowance, time) / horizon;
    return share > allowance->share / 32 ? share : allowance->share / 32;
}

struct tf_schedule {
    struct tf_allowance allowance;
    double load;      /* the share of a window's time that its counting costs, smoothed */
    double switching; /* what it costs to begin and end a window, smoothed */
    double leftover;  /* of the latest cycle, after its window */
    uint64_t random;
};

struct tf_window_plan {
    double gap; /* before it */
    double length;
    double idle; /* the rest of its cycle, which it stands for */
};

/* Pays for a window that has ended. `switching` is 0 if no gap came before it. */
void tf_schedule_pay(struct tf_schedule *schedule, double length, double counting,
                     double switching);

struct tf_window_plan tf_schedule_next(struct tf_schedule *schedule, double time);

/* Evenly from 0 to below 1. */
double tf_schedule_random(struct tf_schedule *schedule);

#endif
