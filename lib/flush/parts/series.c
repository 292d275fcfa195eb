/* The time-resolved profile: all of it into the profile, and its sums into the archive, beside the
 * process's other metrics. */
#include <stdlib.h>

#include "base/sorted.h"
#include "flush/job/clock.h"
#include "flush/job/regions.h"
#include "flush/json/json.h"
#include "flush/otf2/events.h"
#include "flush/otf2/process_metric.h"
#include "flush/state/part.h"
#include "image/series.h"

#define METRIC_N 3U

/* They follow enum tf_activity. */
static const char *const metrics[METRIC_N][2] = {
    {"threads_useful", "Mean number of threads that compute"},
    {"threads_in_mpi", "Mean number of threads in MPI calls"},
    {"threads_in_openmp_wait", "Mean number of threads that wait in OpenMP constructs"},
};

struct row {
    const struct tf_interval *stored;
    uint64_t start, end;
};

struct series {
    struct tf_series shape;
    struct row *rows; /* in order, and within the run */
    uint32_t count;
    bool has_metrics;
    uint32_t first_member, metric;
};

static int by_start(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return tf_compare(a->start, b->start) ?: tf_compare(b->end, a->end);
}

static void read_rows(struct tf_flush *flush, struct series *series)
{
    tf_ref ref = flush->image.header.sections[TF_SECTION_SERIES];
    const struct tf_series *stored = TF_IMAGE_AT(&flush->image, ref, struct tf_series);
    if (!stored)
        return;
    struct tf_series shape = series->shape = *stored;
    if (shape.rows > TF_SERIES_MAX_ROWS || shape.lanes <= TF_SERIES_SUM_LANES ||
        shape.lanes > TF_SERIES_MAX_LANES || shape.shares > TF_SERIES_MAX_SHARES) {
        tf_image_damaged(&flush->image, "the time-resolved profile has impossible sizes");
        return;
    }
    if (!(series->rows = tf_flush_alloc(flush, shape.rows, sizeof *series->rows)))
        return;
    size_t size = tf_series_row_size(&shape), found = 0;
    for (uint32_t i = 0; i < shape.rows; i++) {
        const struct tf_interval *row = tf_image_at(&flush->image, ref + sizeof shape + i * size,
                                                    size, _Alignof(struct tf_interval));
        if (row && row->end)
            series->rows[found++] = (struct row){row, tf_clamp_ticks(&flush->time, row->start),
                                                 tf_clamp_ticks(&flush->time, row->end)};
    }
    qsort(series->rows, found, sizeof *series->rows, by_start);
    for (size_t i = 0, reached = 0; i < found; i++) {
        struct row row = series->rows[i];
        if (row.start >= reached && tf_job_ns(flush, row.start) < tf_job_ns(flush, row.end)) {
            series->rows[series->count++] = row;
            reached = row.end;
        }
    }
}

static void prepare(struct tf_flush *flush, void *state)
{
    struct series *series = state;
    read_rows(flush, series);
    series->has_metrics = flush->job.hooks >> TF_HOOK_METRIC & 1;
    if (series->has_metrics) {
        series->first_member = tf_reserve_ids(flush, TF_ID_METRIC_MEMBER, METRIC_N);
        series->metric = tf_reserve_process_metrics(flush, 1);
    }
}

/* A damaged image can hold any float. */
static uint64_t whole(float value)
{
    return value > 0 && value < 1e18F ? (uint64_t)value : 0;
}

static uint64_t ticks_in(const struct row *row, uint32_t lane, unsigned activity)
{
    return whole(tf_lanes_of(row->stored)[lane].time[activity]);
}

static void begin_location(struct tf_event_writer *writer, void *state)
{
    const struct series *series = state;
    uint64_t full = writer->flush->selection.cut.full_time;
    if (!series->has_metrics || writer->location->index != 0)
        return;
    for (uint32_t i = 0; i < series->count && (!full || series->rows[i].end < full); i++)
        tf_write_later(writer, &(struct tf_record){.kind = TF_KIND_SERIES}, series->rows[i].end,
                       i + 1);
}

static void write_sums(struct tf_event_writer *writer, void *state, const struct tf_record *record,
                       unsigned step)
{
    (void)record;
    const struct series *series = state;
    if (step == 0 || step > series->count)
        return;
    const struct row *row = &series->rows[step - 1];
    OTF2_Type types[METRIC_N];
    OTF2_MetricValue values[METRIC_N];
    for (unsigned activity = 0; activity < METRIC_N; activity++) {
        double sum = 0;
        for (uint32_t lane = 0; lane < series->shape.lanes; lane++)
            sum += (double)ticks_in(row, lane, activity);
        types[activity] = OTF2_TYPE_DOUBLE;
        values[activity].floating_point = sum / (double)(row->end - row->start);
    }
    TF_EVENT(writer, Metric, tf_process_metric(writer->flush, series->metric, 0), METRIC_N, types,
             values);
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct series *series = state;
    OTF2_MetricMemberRef members[METRIC_N];
    if (!series->has_metrics)
        return;
    for (uint32_t i = 0; i < METRIC_N; i++) {
        members[i] = series->first_member + i;
        if (which == TF_DEFINE_METRIC_MEMBERS)
            TF_DEFINE(flush, MetricMember, members[i], tf_string(flush, metrics[i][0]),
                      tf_string(flush, metrics[i][1]), OTF2_METRIC_TYPE_OTHER,
                      OTF2_METRIC_ABSOLUTE_LAST, OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0,
                      tf_string(flush, "threads"));
    }
    if (which == TF_DEFINE_METRICS)
        tf_define_process_metric(flush, series->metric, 0, METRIC_N, members);
}

static bool is_used(const struct series *series, uint32_t lane)
{
    for (uint32_t i = 0; i < series->count; i++)
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
            if (ticks_in(&series->rows[i], lane, activity))
                return true;
    return false;
}

struct lane_list {
    uint32_t at[TF_SERIES_MAX_LANES], count;
};

/* Writes the lanes that are used, by the numbers of their threads, and gives them in that order. */
static struct lane_list write_lanes(const struct tf_flush *flush, const struct series *series,
                                    struct tf_json *json)
{
    struct lane_list lanes = {0};
    uint32_t own_lanes = series->shape.lanes - TF_SERIES_SUM_LANES;
    tf_json_open(json, "lanes", '[');
    for (uint32_t i = 0; i < flush->location_count; i++) {
        const struct tf_location *location = &flush->locations[i];
        if (location->index < own_lanes && is_used(series, location->index)) {
            lanes.at[lanes.count++] = location->index;
            tf_json_uint(json, NULL, location->number);
        }
    }
    for (uint32_t lane = own_lanes; lane < series->shape.lanes; lane++)
        if (is_used(series, lane)) {
            lanes.at[lanes.count++] = lane;
            tf_json_string(json, NULL, lane == own_lanes ? "workers" : "others");
        }
    tf_json_close(json, ']');
    return lanes;
}

static void write_interval(struct tf_flush *flush, const struct series *series,
                           const struct row *row, const struct lane_list *lanes,
                           struct tf_json *json)
{
    const struct tf_timebase *time = &flush->time;
    tf_json_open(json, NULL, '[');
    tf_json_uint(json, NULL, tf_job_ns(flush, row->start));
    tf_json_uint(json, NULL, tf_job_ns(flush, row->end));
    tf_json_uint(json, NULL, tf_duration_ns(time, whole(row->stored->starved)));
    tf_json_open(json, NULL, '[');
    for (const uint32_t *lane = lanes->at; lane < lanes->at + lanes->count; lane++) {
        tf_json_open(json, NULL, '[');
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
            tf_json_uint(json, NULL, tf_duration_ns(time, ticks_in(row, *lane, activity)));
        tf_json_close(json, ']');
    }
    tf_json_close(json, ']');
    tf_json_open(json, NULL, '[');
    for (uint32_t i = 0; i < series->shape.shares; i++) {
        const struct tf_share *share = &tf_shares_of(&series->shape, row->stored)[i];
        const struct tf_region_use *use =
            share->exclusive > 0 ? tf_region_use(flush, share->region) : NULL;
        if (!use)
            continue;
        tf_json_open(json, NULL, '[');
        tf_json_uint(json, NULL, use->id);
        tf_json_uint(json, NULL, tf_duration_ns(time, whole(share->exclusive)));
        tf_json_uint(json, NULL, whole(share->calls));
        tf_json_close(json, ']');
    }
    tf_json_close(json, ']');
    tf_json_uint(json, NULL, row->stored->paths);
    tf_json_close(json, ']');
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)index;
    const struct series *series = state;
    if (place != TF_IN_PROFILE_RANK || series->count == 0)
        return;
    tf_json_open(json, "series", '{');
    tf_json_uint(json, "most_functions", series->shape.shares);
    struct lane_list lanes = write_lanes(flush, series, json);
    tf_json_open(json, "intervals", '[');
    for (uint32_t i = 0; i < series->count; i++)
        write_interval(flush, series, &series->rows[i], &lanes, json);
    tf_json_close(json, ']');
    tf_json_close(json, '}');
}

static void release(void *state)
{
    free(((struct series *)state)->rows);
}

const struct tf_flush_part tf_series_flush_part = {
    .state_size = sizeof(struct series),
    .kinds = 1U << TF_KIND_SERIES,
    .prepare = prepare,
    .begin_location = begin_location,
    .write = write_sums,
    .define = define,
    .add_json = add_json,
    .release = release,
};
