#include "monitor/estimates/schedule.h"

#include <sys/param.h>

/* A stall is found only if a window falls into it, so cycles stay short if they can. */
#define SHORTEST_CYCLE_NS 4e6
#define USUAL_CYCLE_NS 1.6e7
#define LONGEST_CYCLE_NS 2e9
#define SHORTEST_WINDOW_NS 3e5

/* Credit is spent, and debt repaid, over this time. */
#define HORIZON_NS 4e8

static void smooth(double *mean, double value)
{
    *mean += *mean > 0 ? (value - *mean) / 8 : value;
}

void tf_schedule_pay(struct tf_schedule *schedule, double length, double counting, double switching)
{
    schedule->allowance.spent += counting + switching;
    smooth(&schedule->load, counting / MAX(length, 1));
    if (switching > 0)
        smooth(&schedule->switching, switching);
}

/* SplitMix64. */
double tf_schedule_random(struct tf_schedule *schedule)
{
    uint64_t bits = schedule->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ bits >> 31) >> 11) / 0x1p53;
}

struct tf_window_plan tf_schedule_next(struct tf_schedule *schedule, double time)
{
    double allowed = tf_allowed_share(&schedule->allowance, time, HORIZON_NS),
           load = schedule->load;
    double cycle = MIN(MAX(time / 32, SHORTEST_CYCLE_NS), USUAL_CYCLE_NS), length = cycle;
    if (load > allowed) {
        /* It is the gaps that must be short: a cycle that is mostly window may be longer. */
        double stretched = (load * cycle - schedule->switching) / (load - allowed);
        cycle = MIN(MAX(cycle, stretched), 4 * cycle);
        /* Switching gets two thirds at most. */
        double least =
            schedule->switching + MAX(schedule->switching / 2, load * SHORTEST_WINDOW_NS);
        cycle = MIN(MAX(cycle, least / allowed), LONGEST_CYCLE_NS);
        length = MAX((allowed * cycle - schedule->switching) / load, SHORTEST_WINDOW_NS);
    }
    double idle = cycle - length, before = idle * tf_schedule_random(schedule);
    struct tf_window_plan plan = {schedule->leftover + before, length, idle};
    schedule->leftover = idle - before;
    return plan;
}
