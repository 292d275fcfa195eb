/* TF_SECTION_THROTTLE: what tracing costs, going by the counts. */
#ifndef TF_IMAGE_OVERHEAD_H
#define TF_IMAGE_OVERHEAD_H

#include "image/cost.h"
#include "image/format.h"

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
    uint64_t upkeep_ns;  /* of the monitor thread; without a tf_cost_table, also of start-up */
};

static inline double tf_call_ns(const struct tf_throttle_table *table, enum tf_class class_)
{
    uint64_t ps = (uint64_t)table->call_ps * tf_classes[class_].cost / 8;
    return (double)ps / 1000;
}

/* What it costs to end a call that way, and to resume it if it is a fiber's. */
static inline double tf_cut_call_ns(const struct tf_throttle_table *table)
{
    return tf_call_ns(table, TF_CLASS_FUNCTION);
}

/* The part of `time` that was not recording. Never less than a sixteenth: the cost is a guess. */
static inline double tf_own_time(double time, double cost)
{
    return time - cost > time / 16 ? time - cost : time / 16;
}

#endif
