/* The user's markers, as OTF2 parameters, and counters, as OTF2 metrics. */

#include "flush/job/regions.h"
#include "flush/otf2/definitions.h"
#include "flush/otf2/events.h"
#include "flush/state/part.h"
#include "flush/state/scan.h"

/* The keys of both tables are string ids. */
struct marks {
    struct tf_table parameters; /* TF_NONE stands for all markers without a value */
    struct tf_table counters;
    uint32_t first_parameter, first_member, first_metric;
};

static uint32_t name_of(struct tf_flush *flush, const struct tf_record *record)
{
    const struct tf_region_use *use = tf_region_use(flush, record->fields[0]);
    return use ? tf_region_key(flush, use->index)->name : TF_NONE;
}

static void prepare(struct tf_flush *flush, void *state)
{
    struct marks *marks = state;
    if (!(flush->job.hooks >> TF_HOOK_USER & 1))
        return;
    struct tf_scan scan = {.flush = flush, .rows = 1U << TF_STREAM_MARKER | 1U << TF_STREAM_METRIC};
    while (tf_scan_next(&scan)) {
        bool is_counter = scan.record.kind == TF_KIND_COUNTER;
        if (!is_counter && scan.record.kind != TF_KIND_MARKER)
            continue;
        uint32_t name = name_of(flush, &scan.record),
                 key = is_counter || scan.record.fields[1] ? name : TF_NONE;
        if (name != TF_NONE)
            tf_table_add(is_counter ? &marks->counters : &marks->parameters, &key, sizeof key);
    }
    tf_unify(&flush->tree, &marks->parameters, NULL);
    tf_unify(&flush->tree, &marks->counters, NULL);
    marks->first_parameter = tf_reserve_ids(flush, TF_ID_PARAMETER, marks->parameters.total);
    marks->first_member = tf_reserve_ids(flush, TF_ID_METRIC_MEMBER, marks->counters.total);
    marks->first_metric = tf_reserve_ids(flush, TF_ID_METRIC, marks->counters.total);
}

static void write_mark(struct tf_event_writer *writer, void *state, const struct tf_record *record,
                       unsigned step)
{
    (void)step;
    const struct marks *marks = state;
    bool is_counter = record->kind == TF_KIND_COUNTER;
    uint64_t value = record->fields[1];
    uint32_t name = name_of(writer->flush, record), key = is_counter || value ? name : TF_NONE;
    const struct tf_table *table = is_counter ? &marks->counters : &marks->parameters;
    uint32_t index = tf_table_find(table, &key, sizeof key);
    if (name == TF_NONE || index == TF_NONE)
        return;
    uint32_t id = tf_table_id(table, index);
    if (is_counter) {
        OTF2_Type type = OTF2_TYPE_DOUBLE;
        OTF2_MetricValue bits = {.unsigned_int = __builtin_bswap64(value)};
        TF_EVENT(writer, Metric, marks->first_metric + id, 1, &type, &bits);
    } else if (value) {
        TF_EVENT(writer, ParameterInt, marks->first_parameter + id, tf_unzigzag(value - 1));
    } else {
        TF_EVENT(writer, ParameterString, marks->first_parameter + id, name);
    }
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct marks *marks = state;
    uint32_t empty = tf_string(flush, "");
    for (uint32_t i = 0; i < marks->counters.count; i++) {
        OTF2_MetricMemberRef member = marks->first_member + i;
        if (which == TF_DEFINE_METRIC_MEMBERS)
            TF_DEFINE(flush, MetricMember, member,
                      *(const uint32_t *)tf_table_key(&marks->counters, i), empty,
                      OTF2_METRIC_TYPE_USER, OTF2_METRIC_ABSOLUTE_POINT, OTF2_TYPE_DOUBLE,
                      OTF2_BASE_DECIMAL, 0, empty);
        else if (which == TF_DEFINE_METRICS)
            TF_DEFINE(flush, MetricClass, marks->first_metric + i, 1, &member,
                      OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    }
    for (uint32_t i = 0; which == TF_DEFINE_PARAMETERS && i < marks->parameters.count; i++) {
        uint32_t name = *(const uint32_t *)tf_table_key(&marks->parameters, i);
        TF_DEFINE(flush, Parameter, marks->first_parameter + i,
                  name == TF_NONE ? tf_string(flush, "marker") : name,
                  name == TF_NONE ? OTF2_PARAMETER_TYPE_STRING : OTF2_PARAMETER_TYPE_INT64);
    }
}

static void release(void *state)
{
    struct marks *marks = state;
    tf_table_free(&marks->parameters);
    tf_table_free(&marks->counters);
}

const struct tf_flush_part tf_user_flush_part = {
    .state_size = sizeof(struct marks),
    .kinds = 1U << TF_KIND_MARKER | 1U << TF_KIND_COUNTER,
    .prepare = prepare,
    .write = write_mark,
    .define = define,
    .release = release,
};
