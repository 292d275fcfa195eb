#include "analysis/findings/rank_series.h"

#include <stdlib.h>

/* An interval lists only its heaviest functions. What a function's total has beyond its listed
 * shares lies in the other intervals, where it was light. */
static void spread_unlisted(const struct tf_rank_series *series, struct tf_function_series *row,
                            double time, double calls)
{
    double length = 0;
    for (size_t i = 0; i < series->rank->intervals.count; i++) {
        time -= row->time[i];
        calls -= row->calls[i];
    }
    for (size_t i = series->running.first; i < series->running.end; i++)
        length += row->time[i] > 0 ? 0 : series->lengths[i];
    for (size_t i = series->running.first; i < series->running.end; i++) {
        if (row->time[i] > 0 || time <= 0 || calls < TF_LEAST_CALLS ||
            series->rank->intervals.at[i].shares.count < series->rank->share_limit)
            continue;
        row->time[i] = time * series->lengths[i] / length;
        row->calls[i] = calls * series->lengths[i] / length;
    }
}

static void add_unlisted(struct tf_rank_series *series, const struct tf_map *indexes)
{
    struct sum {
        double time, calls;
    } *totals = tf_allocate(series->functions.count, sizeof *totals);
    TF_EACH (thread, series->rank->threads)
        TF_EACH (path, thread->paths) {
            uint32_t index = tf_map_get(indexes, path->function);
            if (index != TF_NONE && thread->counts) {
                totals[index].time += (double)path->exclusive;
                totals[index].calls += (double)path->calls;
            }
        }
    for (size_t i = 0; i < series->functions.count && series->rank->share_limit; i++)
        if (!series->profile->functions.at[series->functions.at[i].function].throttled)
            spread_unlisted(series, &series->functions.at[i], totals[i].time, totals[i].calls);
    free(totals);
}

struct tf_rank_series tf_rank_series_of(const struct tf_profile *profile,
                                        const struct tf_profile_rank *rank)
{
    size_t count = rank->intervals.count;
    struct tf_rank_series series = {.profile = profile,
                                    .rank = rank,
                                    .lengths = tf_allocate(count, sizeof(double)),
                                    .run_queue_wait = tf_allocate(count, sizeof(double)),
                                    .running = {0, count}};
    struct tf_map indexes = {0};
    for (size_t i = 0; i < count; i++) {
        const struct tf_profile_interval *interval = &rank->intervals.at[i];
        series.lengths[i] = interval->all.end - interval->all.start;
        series.run_queue_wait[i] = interval->run_queue_wait;
        TF_EACH (share, interval->shares) {
            const struct tf_profile_function *function = &profile->functions.at[share->function];
            if (function->is_setup && !tf_is_finalize(function))
                series.running.first = i + 1;
            else if (function->is_setup && i < series.running.end)
                series.running.end = i;
            uint32_t index = tf_map_get(&indexes, share->function);
            if (index >= series.functions.count) {
                tf_map_put(&indexes, share->function, index = (uint32_t)series.functions.count);
                double *both = tf_allocate(2 * count, sizeof *both);
                *TF_APPEND(series.functions) =
                    (struct tf_function_series){share->function, both, both + count};
            }
            series.functions.at[index].time[i] += share->exclusive;
            series.functions.at[index].calls[i] += function->sampled ? 0 : share->calls;
        }
    }
    add_unlisted(&series, &indexes);
    tf_map_free(&indexes);
    return series;
}

void tf_rank_series_free(struct tf_rank_series *series)
{
    TF_EACH (row, series->functions)
        free(row->time);
    free(series->functions.at);
    free(series->lengths);
    free(series->run_queue_wait);
}
