#include "analysis/series.h"

#include <math.h>
#include <stdlib.h>

static void spread(double *sums, struct tf_grid grid, const struct tf_profile_interval *interval,
                   double time)
{
    double first = fmin(fmax((interval->all.start - grid.from) / grid.length, 0), grid.count);
    for (unsigned i = (unsigned)first; i < grid.count && tf_grid_time(grid, i) < interval->all.end;
         i++)
        sums[i] +=
            time * tf_overlap(&interval->all, tf_grid_time(grid, i), tf_grid_time(grid, i + 1));
}

/* Gives each function its row, or TF_SERIES_FUNCTIONS for the others. A function's score is the sum
 * of its squared times, so that one which dominates a short phase gets a row too. */
static uint8_t *choose_functions(const struct tf_profile *profile,
                                 uint32_t chosen[TF_SERIES_FUNCTIONS])
{
    size_t count = profile->functions.count;
    double *scores = tf_allocate(count, sizeof *scores);
    uint8_t *rows = tf_allocate(count, sizeof *rows);
    TF_EACH (rank, profile->ranks)
        TF_EACH (interval, rank->intervals)
            TF_EACH (share, interval->shares)
                scores[share->function] += (double)share->exclusive * share->exclusive;
    for (size_t i = 0; i < count; i++)
        rows[i] = TF_SERIES_FUNCTIONS;
    for (uint8_t row = 0; row < TF_SERIES_FUNCTIONS; row++) {
        uint32_t best = TF_NONE;
        for (uint32_t i = 0; i < count; i++)
            if (rows[i] == TF_SERIES_FUNCTIONS && scores[i] > (best == TF_NONE ? 0 : scores[best]))
                best = i;
        if ((chosen[row] = best) != TF_NONE)
            rows[best] = row;
    }
    free(scores);
    return rows;
}

void tf_function_shares_of(const struct tf_profile *profile, struct tf_grid grid,
                           struct tf_function_shares *shares)
{
    double all[TF_MOST_INTERVALS] = {0};
    *shares = (struct tf_function_shares){0};
    uint8_t *rows = choose_functions(profile, shares->functions);
    TF_EACH (rank, profile->ranks) {
        TF_EACH (interval, rank->intervals) {
            double named = 0,
                   whole = tf_sum_of(interval->all.main) + tf_sum_of(interval->all.workers);
            TF_EACH (share, interval->shares) {
                spread(shares->rows[rows[share->function]], grid, interval, share->exclusive);
                named += share->exclusive;
            }
            spread(shares->rows[TF_SERIES_FUNCTIONS], grid, interval, fmax(whole - named, 0));
            spread(all, grid, interval, fmax(whole, named));
        }
    }
    free(rows);
    for (unsigned row = 0; row <= TF_SERIES_FUNCTIONS; row++)
        for (unsigned i = 0; i < grid.count; i++)
            shares->rows[row][i] /= all[i];
}

void tf_useful_shares_of(const struct tf_profile *profile, struct tf_grid grid, size_t first,
                         size_t end, double shares[TF_MOST_INTERVALS])
{
    double useful[TF_MOST_INTERVALS] = {0}, all[TF_MOST_INTERVALS] = {0};
    for (size_t rank = first; rank < end && rank < profile->ranks.count; rank++) {
        TF_EACH (interval, profile->ranks.at[rank].intervals) {
            spread(useful, grid, interval, interval->all.main[TF_ACTIVITY_USEFUL]);
            spread(all, grid, interval, tf_sum_of(interval->all.main));
        }
    }
    for (unsigned i = 0; i < grid.count; i++)
        shares[i] = useful[i] / all[i];
}

bool tf_interval_efficiency(const struct tf_profile *profile, struct tf_grid grid,
                            unsigned interval, struct tf_efficiency *efficiency)
{
    double from = tf_grid_time(grid, interval), to = from + grid.length, measured = 0;
    TF_EACH (rank, profile->ranks)
        measured = fmax(measured, tf_sum_of(tf_time_between(rank, from, to).main));
    *efficiency = tf_efficiency_between(profile, from, to);
    return measured > grid.length / 2;
}

uint32_t tf_heaviest_function(const struct tf_profile *profile, struct tf_grid grid,
                              unsigned interval)
{
    double from = tf_grid_time(grid, interval), to = from + grid.length;
    double *times = tf_allocate(profile->functions.count, sizeof *times), most = 0;
    uint32_t heaviest = TF_NONE;
    TF_EACH (rank, profile->ranks) {
        TF_EACH (own, rank->intervals) {
            double part = tf_overlap(&own->all, from, to);
            for (size_t i = 0; part > 0 && i < own->shares.count; i++) {
                const struct tf_profile_share *share = &own->shares.at[i];
                if ((times[share->function] += part * share->exclusive) > most) {
                    most = times[share->function];
                    heaviest = share->function;
                }
            }
        }
    }
    free(times);
    return heaviest;
}
