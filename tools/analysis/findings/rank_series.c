#include "analysis/findings/rank_series.h"

#include <stdlib.h>
#include <string.h>

/* An interval lists only its heaviest functions. What a function's total has beyond its listed
 * shares lies in the other intervals, where it was light. */
static void spread_unlisted(const struct tf_rank_series *series, struct tf_track *track,
                            double time, double calls)
{
    double length = 0;
    for (size_t i = 0; i < series->rank->intervals.count; i++) {
        time -= track->time[i];
        calls -= track->calls[i];
    }
    for (size_t i = series->running.first; i < series->running.end; i++)
        length += track->time[i] > 0 ? 0 : series->lengths[i];
    for (size_t i = series->running.first; i < series->running.end; i++) {
        if (track->time[i] > 0 || time <= 0 || calls < TF_LEAST_CALLS ||
            series->rank->intervals.at[i].shares.count < series->rank->share_limit)
            continue;
        track->time[i] = time * series->lengths[i] / length;
        track->calls[i] = calls * series->lengths[i] / length;
    }
}

static void complete_tracks(struct tf_rank_series *series, const struct tf_map *tracks)
{
    struct sum {
        double time, calls;
    } *totals = tf_allocate(series->tracks.count, sizeof *totals);
    TF_EACH (thread, series->rank->threads)
        TF_EACH (path, thread->paths) {
            uint32_t track = tf_map_get(tracks, path->function);
            if (track != TF_NONE && thread->counts) {
                totals[track].time += (double)path->exclusive;
                totals[track].calls += (double)path->calls;
            }
        }
    for (size_t i = 0; i < series->tracks.count && series->rank->share_limit; i++)
        if (!series->profile->functions.at[series->tracks.at[i].function].throttled)
            spread_unlisted(series, &series->tracks.at[i], totals[i].time, totals[i].calls);
    free(totals);
}

struct tf_rank_series tf_rank_series_of(const struct tf_profile *profile,
                                        const struct tf_profile_rank *rank)
{
    size_t count = rank->intervals.count;
    struct tf_rank_series series = {.profile = profile,
                                    .rank = rank,
                                    .lengths = tf_allocate(count, sizeof(double)),
                                    .starved = tf_allocate(count, sizeof(double)),
                                    .running = {0, count}};
    struct tf_map tracks = {0};
    for (size_t i = 0; i < count; i++) {
        const struct tf_profile_interval *interval = &rank->intervals.at[i];
        series.lengths[i] = interval->end - interval->start;
        series.starved[i] = interval->starved;
        TF_EACH (share, interval->shares) {
            const struct tf_profile_function *function = &profile->functions.at[share->function];
            if (function->is_setup && !strstr(function->name, "Finalize"))
                series.running.first = i + 1;
            else if (function->is_setup && i < series.running.end)
                series.running.end = i;
            uint32_t index = tf_map_get(&tracks, share->function);
            if (index >= series.tracks.count) {
                tf_map_put(&tracks, share->function, index = (uint32_t)series.tracks.count);
                double *both = tf_allocate(2 * count, sizeof *both);
                *TF_APPEND(series.tracks) = (struct tf_track){share->function, both, both + count};
            }
            series.tracks.at[index].time[i] += share->exclusive;
            series.tracks.at[index].calls[i] += function->sampled ? 0 : share->calls;
        }
    }
    complete_tracks(&series, &tracks);
    tf_map_free(&tracks);
    return series;
}

void tf_rank_series_free(struct tf_rank_series *series)
{
    TF_EACH (track, series->tracks)
        free(track->time);
    free(series->tracks.at);
    free(series->lengths);
    free(series->starved);
}
