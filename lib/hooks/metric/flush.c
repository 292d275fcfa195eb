/* The process's metrics, each as an OTF2 metric class of one member: see image/samples.h. */
#include "flush/otf2/events.h"
#include "flush/otf2/process_metric.h"
#include "flush/state/part.h"
#include "image/samples.h"

#define DESCRIBE(id, ...) {__VA_ARGS__},
static const struct {
    const char *name, *unit;
    uint64_t scale;
    bool accumulates;
    const char *description;
} known[] = {TF_METRICS(DESCRIBE)};

struct metrics {
    uint32_t count, first_member, first_metric;
};

static void prepare(struct tf_flush *flush, void *state)
{
    struct metrics *metrics = state;
    metrics->count = flush->job.hooks >> TF_HOOK_METRIC & 1 ? TF_METRIC_N : 0;
    metrics->first_member = tf_reserve_ids(flush, TF_ID_METRIC_MEMBER, metrics->count);
    metrics->first_metric = tf_reserve_process_metrics(flush, metrics->count);
}

static void write_values(struct tf_event_writer *writer, void *state,
                         const struct tf_record *record, unsigned step)
{
    (void)step;
    const struct metrics *metrics = state;
    for (uint32_t i = 0; i < metrics->count && i < record->count; i++) {
        OTF2_Type type = OTF2_TYPE_UINT64;
        OTF2_MetricValue value = {.unsigned_int = (record->fields[i] - 1) * known[i].scale};
        if (record->fields[i])
            TF_EVENT(writer, Metric, tf_process_metric(writer->flush, metrics->first_metric, i), 1,
                     &type, &value);
    }
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct metrics *metrics = state;
    for (uint32_t i = 0; i < metrics->count; i++) {
        OTF2_MetricMemberRef member = metrics->first_member + i;
        if (which == TF_DEFINE_METRIC_MEMBERS)
            TF_DEFINE(flush, MetricMember, member, tf_string(flush, known[i].name),
                      tf_string(flush, known[i].description), OTF2_METRIC_TYPE_RUSAGE,
                      known[i].accumulates ? OTF2_METRIC_ACCUMULATED_START
                                           : OTF2_METRIC_ABSOLUTE_POINT,
                      OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, tf_string(flush, known[i].unit));
        else if (which == TF_DEFINE_METRICS)
            tf_define_process_metric(flush, metrics->first_metric, i, 1, &member);
    }
}

const struct tf_flush_part tf_metric_flush_part = {
    .state_size = sizeof(struct metrics),
    .kinds = 1U << TF_KIND_METRICS,
    .prepare = prepare,
    .write = write_values,
    .define = define,
};
