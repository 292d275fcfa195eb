#include "analysis/findings/rank_series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/blame.h"
#include "analysis/machine.h"

#define LEAST_LOSS 0.05
#define LATE_SAMPLE_NS 40e6

struct tf_profile_span tf_running_time(const struct tf_profile *profile,
                                       const struct tf_profile_rank *rank)
{
    struct tf_profile_span span = {.start = INFINITY};
    TF_EACH (interval, rank->intervals)
        if (interval->rated.end > interval->rated.start + 2) {
            span.start = fmin(span.start, interval->rated.start);
            span.end = interval->rated.end;
        }
    if (span.end > span.start)
        return span;
    return (struct tf_profile_span){.start = (double)profile->part.from,
                                    .end = (double)profile->part.to};
}

double tf_least_loss(const struct tf_profile *profile, const struct tf_profile_rank *rank)
{
    struct tf_profile_span running = tf_running_time(profile, rank);
    struct tf_taken_time taken = tf_taken_from(rank);
    return LEAST_LOSS * (running.end - running.start - taken.useful) + 2 * TF_NOTICEABLE_NS;
}

bool tf_polls(const struct tf_profile_function *function)
{
    static const char *const parts[] = {"_Test",    "_test",       "_Iprobe",
                                        "_Improbe", "_get_status", "_Wtime"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (function->activity == TF_ACTIVITY_MPI && strstr(function->name, parts[i]))
            return true;
    return false;
}

bool tf_is_parallel_call(const struct tf_profile_function *function)
{
    return (function->class_ == TF_CLASS_MPI_P2P || function->class_ == TF_CLASS_MPI_COLLECTIVE ||
            function->class_ == TF_CLASS_OPENMP || strstr(function->name, "MPI_Win_")) &&
           !tf_polls(function);
}

uint32_t tf_main_caller(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                        uint32_t function)
{
    const struct tf_profile_path *paths = NULL, *heaviest = NULL;
    TF_EACH (thread, rank->threads)
        TF_EACH (path, thread->paths)
            if (thread->counts && path->function == function &&
                (!heaviest || path->inclusive > heaviest->inclusive)) {
                paths = thread->paths.at;
                heaviest = path;
            }
    for (uint32_t i = heaviest ? heaviest->parent : TF_NONE; i != TF_NONE; i = paths[i].parent)
        if (!profile->functions.at[paths[i].function].throttled)
            return paths[i].function;
    return TF_NONE;
}

struct series_builder {
    struct tf_rank_series series;
    struct tf_map rows;   /* function -> its place in `functions` or in `throttled` */
    struct tf_map owners; /* function -> the one that has its time where nothing tells better */
};

static struct tf_function_series *row_of(struct series_builder *builder, uint32_t function)
{
    struct tf_rank_series *series = &builder->series;
    bool throttled = series->profile->functions.at[function].throttled;
    uint32_t index = tf_map_get(&builder->rows, function);
    if (throttled && index < series->throttled.count)
        return &series->throttled.at[index];
    if (!throttled && index < series->functions.count)
        return &series->functions.at[index];
    size_t count = series->rank->intervals.count;
    double *both = tf_allocate(2 * count, sizeof *both);
    tf_map_put(&builder->rows, function,
               (uint32_t)(throttled ? series->throttled.count : series->functions.count));
    struct tf_function_series *row =
        throttled ? TF_APPEND(series->throttled) : TF_APPEND(series->functions);
    *row = (struct tf_function_series){function, both, both + count};
    return row;
}

static uint32_t owner_of(struct series_builder *builder, uint32_t function)
{
    const struct tf_rank_series *series = &builder->series;
    uint32_t owner = tf_map_get(&builder->owners, function);
    if (owner != TF_NONE)
        return owner;
    owner = series->profile->functions.at[function].throttled
                ? tf_main_caller(series->profile, series->rank, function)
                : tf_main_owner(series->profile, series->rank, function);
    owner = owner == TF_NONE ? function : owner;
    tf_map_put(&builder->owners, function, owner);
    return owner;
}

/* Divides it as the samples of the interval do, or else those of the whole run. */
static void add_system_time(struct series_builder *builder, const struct tf_profile_share *share,
                            size_t interval)
{
    const struct tf_series_segment segments[] = {{interval, interval + 1},
                                                 {0, builder->series.rank->intervals.count}};
    for (size_t i = 0; i < sizeof segments / sizeof *segments; i++) {
        double sampled = 0;
        TF_EACH (caller, builder->series.callers->pairs)
            if (caller->function == share->function)
                sampled += tf_sum_over(caller->time, segments[i]);
        if (sampled <= 0)
            continue;
        TF_EACH (caller, builder->series.callers->pairs)
            if (caller->function == share->function)
                row_of(builder, caller->caller)->time[interval] +=
                    share->exclusive * tf_sum_over(caller->time, segments[i]) / sampled;
        return;
    }
    builder->series.unsampled[interval] += share->exclusive;
    row_of(builder, owner_of(builder, share->function))->time[interval] += share->exclusive;
}

static void add_share(struct series_builder *builder, const struct tf_profile_share *share,
                      size_t interval)
{
    struct tf_rank_series *series = &builder->series;
    const struct tf_profile_function *function = &series->profile->functions.at[share->function];
    if (function->is_setup && !tf_is_finalize(function))
        series->running.first = interval + 1;
    else if (function->is_setup && interval < series->running.end)
        series->running.end = interval;
    if (tf_has_other_owner(series->profile, share->function)) {
        add_system_time(builder, share, interval);
        return;
    }
    struct tf_function_series *row = row_of(builder, share->function);
    row->time[interval] += share->exclusive;
    row->calls[interval] += function->sampled ? 0 : share->calls;
    if (function->throttled && owner_of(builder, share->function) != share->function)
        row_of(builder, owner_of(builder, share->function))->time[interval] += share->exclusive;
}

static bool is_full(const struct tf_profile_rank *rank, size_t interval)
{
    return rank->share_limit && rank->intervals.at[interval].shares.count >= rank->share_limit;
}

/* Samples are few, and blocked time is charged late. So they only say how the useful time that was
 * measured is divided. An interval without any is divided as the next. */
static void fit_samples(struct tf_rank_series *series)
{
    const struct tf_profile_function *functions = series->profile->functions.at;
    double *shares = tf_allocate(series->functions.count, sizeof *shares);
    for (size_t i = series->rank->intervals.count; i-- > 0;) {
        const struct tf_profile_span *span = &series->rank->intervals.at[i].all;
        double useful = span->main[TF_ACTIVITY_USEFUL] + span->workers[TF_ACTIVITY_USEFUL];
        double sampled = 0;
        TF_EACH (row, series->functions)
            if (functions[row->function].sampled)
                sampled += row->time[i];
            else if (functions[row->function].activity == TF_ACTIVITY_USEFUL)
                useful -= row->time[i];
        useful = fmax(0, is_full(series->rank, i) ? fmin(useful, sampled) : useful);
        series->unsampled[i] += sampled > 0 ? 0 : useful;
        TF_EACH (row, series->functions) {
            double *share = &shares[row - series->functions.at];
            if (!functions[row->function].sampled)
                continue;
            *share = sampled > 0 ? row->time[i] / sampled : *share;
            row->time[i] = *share * useful;
        }
    }
    free(shares);
}

/* The first look at a thread that blocks may come late, and stands for all the time before it. */
static void skip_late_start(struct tf_rank_series *series)
{
    struct tf_series_segment running = series->running;
    double unsampled = 0, left = tf_sum_over(series->lengths, running) / 3;
    for (size_t i = running.first; i + 1 < running.end && left > 0; i++) {
        if (unsampled >= LATE_SAMPLE_NS)
            series->running.first = i + 1;
        unsampled = series->unsampled[i] > 0 ? unsampled + series->unsampled[i] : 0;
        left -= series->lengths[i];
    }
}

/* The rank's other threads are taken to fare as its main one. */
static void leave_out_taken(struct tf_rank_series *series, size_t i)
{
    const struct tf_profile_interval *interval = &series->rank->intervals.at[i];
    struct tf_taken_time taken = tf_taken_in(series->rank, interval);
    double kept = 1 - taken.useful / fmax(1, interval->all.main[TF_ACTIVITY_USEFUL]);
    series->queued[i] = taken.waiting;
    series->kept[i] = fmax(kept, 0.01);
    series->unsampled[i] *= series->kept[i];
    TF_EACH (row, series->functions)
        if (series->profile->functions.at[row->function].activity == TF_ACTIVITY_USEFUL)
            row->time[i] *= series->kept[i];
}

struct tf_rank_series tf_rank_series_of(const struct tf_profile *profile,
                                        const struct tf_profile_rank *rank,
                                        const struct tf_caller_times *callers)
{
    size_t count = rank->intervals.count;
    struct series_builder builder = {{.profile = profile,
                                      .callers = callers,
                                      .rank = rank,
                                      .lengths = tf_allocate(count, sizeof(double)),
                                      .paths = tf_allocate(count, sizeof(double)),
                                      .unsampled = tf_allocate(count, sizeof(double)),
                                      .kept = tf_allocate(count, sizeof(double)),
                                      .queued = tf_allocate(count, sizeof(double)),
                                      .running = {0, count}},
                                     .rows = {0}};
    struct tf_rank_series *series = &builder.series;
    for (size_t i = 0; i < count; i++) {
        const struct tf_profile_interval *interval = &rank->intervals.at[i];
        series->lengths[i] = interval->all.end - interval->all.start;
        series->paths[i] = interval->paths;
        TF_EACH (share, interval->shares) {
            add_share(&builder, share, i);
            series->paths[i] += !rank->share_limit && share->calls > 0;
        }
    }
    if (!tf_is_instrumented(profile, rank))
        fit_samples(series);
    skip_late_start(series);
    for (size_t i = 0; i < count; i++)
        leave_out_taken(series, i);
    tf_map_free(&builder.rows);
    tf_map_free(&builder.owners);
    return *series;
}

void tf_rank_series_free(struct tf_rank_series *series)
{
    TF_EACH (row, series->functions)
        free(row->time);
    TF_EACH (row, series->throttled)
        free(row->time);
    free(series->functions.at);
    free(series->throttled.at);
    free(series->lengths);
    free(series->paths);
    free(series->kept);
    free(series->queued);
    free(series->unsampled);
}

bool tf_is_listed(const struct tf_rank_series *series, const struct tf_function_series *row,
                  size_t interval)
{
    return row->time[interval] > 0 || row->calls[interval] > 0 || !is_full(series->rank, interval);
}
