/* TF_SECTION_THROTTLE: what tracing costs, and which functions were unpatched to cost less. */
#ifndef TF_IMAGE_THROTTLE_H
#define TF_IMAGE_THROTTLE_H

#include "image/format.h"

#define TF_THROTTLE_PERIODS 3U

/* Writing a kept call out at the end costs about this many times what recording it did. */
#define TF_FLUSH_COST_FACTOR 3

struct tf_throttle_table {
    uint32_t reserved[2];
    uint32_t call_ps; /* what recording one call of a function costs */
    uint32_t more_reserved[5];
    uint32_t muted_ps; /* the same for a throttled -finstrument-functions call */
    tf_ref entries;
    uint64_t budget_ppm; /* TRACEFIT_OVERHEAD, or 0 */
    uint64_t waited_ns;  /* that the busiest thread was ready to run but had no CPU */
    uint64_t upkeep_ns;  /* of the start-up and the monitor thread */
};

static inline double tf_call_ns(const struct tf_throttle_table *table, enum tf_class class_)
{
    uint64_t ps = (uint64_t)table->call_ps * tf_classes[class_].cost / 8;
    return (double)ps / 1000;
}

/* A function that is called often. tf_region.throttle leads here. */
struct tf_throttle {
    tf_ref next;
    tf_ref region;
    uint64_t missed_calls; /* estimated from probes */
    uint64_t missed_ns;    /* their inclusive time */
    uint32_t period_count; /* how often it was throttled. The last period holds all further ones. */
    uint16_t by_rule;      /* TRACEFIT_THROTTLE_CALLS did it, not the budget */
    uint16_t unpatched;    /* it has XRay sleds. Other hooks can only be made to return early. */
    struct {
        uint64_t from, to; /* `to` is 0 while it lasts */
    } periods[TF_THROTTLE_PERIODS];
};

/* The part of `time` that was not recording. Never less than a sixteenth: the cost is a guess. */
static inline double tf_own_time(double time, double cost)
{
    return time - cost > time / 16 ? time - cost : time / 16;
}

#endif
