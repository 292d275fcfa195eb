#include "commands/report/html/series.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/efficiency.h"
#include "commands/report/html/totals.h"
#include "commands/report/html/values.h"

#define MOST_INTERVALS 96U
#define MOST_ROWS 512U
#define FUNCTIONS 9U

struct grid {
    unsigned count;
    double length;
};

static double sum_of(const double times[TF_ACTIVITY_N])
{
    double sum = 0;
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
        sum += times[activity];
    return sum;
}

static void spread(double *sums, struct grid grid, const struct tf_profile_interval *interval,
                   double time)
{
    double first = fmin(fmax(interval->start / grid.length, 0), grid.count);
    for (unsigned i = (unsigned)first; i < grid.count && i * grid.length < interval->end; i++)
        sums[i] +=
            time / (interval->end - interval->start) *
            (fmin(interval->end, (i + 1) * grid.length) - fmax(interval->start, i * grid.length));
}

/* Gives each function its line, or FUNCTIONS for the others. A function's claim is the sum of its
 * squared times, so that one which dominates a short phase gets a line too. */
static uint8_t *choose_functions(const struct tf_profile *profile, uint32_t chosen[FUNCTIONS])
{
    size_t count = profile->functions.count;
    double *claims = tf_allocate(count, sizeof *claims);
    uint8_t *lines = tf_allocate(count, sizeof *lines);
    TF_EACH (rank, profile->ranks)
        TF_EACH (interval, rank->intervals)
            TF_EACH (share, interval->shares)
                claims[share->function] += (double)share->exclusive * share->exclusive;
    for (size_t i = 0; i < count; i++)
        lines[i] = FUNCTIONS;
    for (uint8_t line = 0; line < FUNCTIONS; line++) {
        uint32_t best = TF_NONE;
        for (uint32_t i = 0; i < count; i++)
            if (lines[i] == FUNCTIONS && claims[i] > (best == TF_NONE ? 0 : claims[best]))
                best = i;
        if ((chosen[line] = best) != TF_NONE)
            lines[best] = line;
    }
    free(claims);
    return lines;
}

static json_t *list_functions(const struct tf_catalog *catalog, struct grid grid)
{
    double times[FUNCTIONS + 1][MOST_INTERVALS] = {0}, all[MOST_INTERVALS] = {0};
    uint32_t chosen[FUNCTIONS];
    uint8_t *lines = choose_functions(catalog->profile, chosen);
    TF_EACH (rank, catalog->profile->ranks) {
        TF_EACH (interval, rank->intervals) {
            double named = 0, whole = sum_of(interval->main) + sum_of(interval->workers);
            TF_EACH (share, interval->shares) {
                spread(times[lines[share->function]], grid, interval, share->exclusive);
                named += share->exclusive;
            }
            spread(times[FUNCTIONS], grid, interval, fmax(whole - named, 0));
            spread(all, grid, interval, fmax(whole, named));
        }
    }
    free(lines);
    json_t *list = tf_page_pack("[]");
    for (unsigned line = 0; line <= FUNCTIONS; line++) {
        if (line < FUNCTIONS && chosen[line] == TF_NONE)
            continue;
        json_t *values = tf_page_pack("[]");
        for (unsigned i = 0; i < grid.count; i++)
            tf_page_add(values, tf_page_real(times[line][i] / all[i]));
        int region = line < FUNCTIONS ? (int)tf_catalog_entry(catalog, chosen[line]) : -1;
        tf_page_add(list, tf_page_pack("{si so}", "region", region, "values", values));
    }
    return list;
}

static json_t *list_efficiencies(const struct tf_profile *profile, struct grid grid)
{
    struct tf_paradigms paradigms = tf_paradigms_of(profile);
    json_t *list = tf_page_pack("[]");
    for (unsigned i = 0; i < grid.count; i++) {
        double from = i * grid.length, to = from + grid.length, rated = 0;
        TF_EACH (rank, profile->ranks)
            rated = fmax(rated, sum_of(tf_time_between(rank, from, to).main));
        /* An interval that was hardly measured says nothing. */
        bool means_something = rated > grid.length / 2;
        tf_page_add(list, means_something
                              ? tf_page_efficiency(tf_rate_between(profile, from, to), paradigms)
                              : tf_page_pack("{}"));
    }
    return list;
}

static json_t *list_useful(const struct tf_profile *profile, struct grid grid, size_t block)
{
    json_t *rows = tf_page_pack("[]");
    for (size_t first = 0; first < profile->ranks.count; first += block) {
        double useful[MOST_INTERVALS] = {0}, all[MOST_INTERVALS] = {0};
        for (size_t rank = first; rank < first + block && rank < profile->ranks.count; rank++) {
            TF_EACH (interval, profile->ranks.at[rank].intervals) {
                spread(useful, grid, interval, interval->main[TF_ACTIVITY_USEFUL]);
                spread(all, grid, interval, sum_of(interval->main));
            }
        }
        json_t *row = tf_page_pack("[]");
        for (unsigned i = 0; i < grid.count; i++)
            tf_page_add(row, tf_page_real(round(useful[i] / all[i] * 100) / 100));
        tf_page_add(rows, row);
    }
    return rows;
}

json_t *tf_page_series(const struct tf_catalog *catalog)
{
    const struct tf_profile *profile = catalog->profile;
    size_t most = 0, block = (profile->ranks.count + MOST_ROWS - 1) / MOST_ROWS;
    TF_EACH (rank, profile->ranks)
        most = rank->intervals.count > most ? rank->intervals.count : most;
    if (most < 2 || profile->duration == 0)
        return tf_page_pack("{si s[] s[] si s[]}", "intervals", 0, "functions", "efficiency",
                            "block", 1, "useful");
    struct grid grid = {.count = most < MOST_INTERVALS ? (unsigned)most : MOST_INTERVALS};
    grid.length = (double)profile->duration / grid.count;
    return tf_page_pack("{si so so si so}", "intervals", (int)grid.count, "functions",
                        list_functions(catalog, grid), "efficiency",
                        list_efficiencies(profile, grid), "block", (int)block, "useful",
                        list_useful(profile, grid, block));
}
