#include "commands/report/by_rank.h"

#include <stdlib.h>

#include "analysis/overview.h"
#include "analysis/spread.h"
#include "analysis/traffic.h"
#include "analysis/windows.h"
#include "commands/report/rows.h"

#define MOST_FUNCTIONS 20
#define MOST_PAIRS 8

#define SPREAD_ROW "%11s %6s %11s %11s %6s %9s %6s"

static void print_spreads(const struct tf_profile *profile, bool all)
{
    tf_function_list sorted = tf_top_functions(profile);
    struct tf_function_spread *spreads = tf_spread_over_ranks(profile);
    size_t most = all ? SIZE_MAX : MOST_FUNCTIONS;
    printf("\nExclusive time by rank, over %s\n" SPREAD_ROW "  function\n",
           tf_plural(tf_ranks_present(profile), "rank").text, "least", "rank", "mean", "most",
           "rank", "most/mean", "ranks");
    for (size_t i = 0; i < sorted.count && i < most; i++) {
        const struct tf_function_spread *spread = &spreads[sorted.at[i] - profile->functions.at];
        struct tf_spread time = spread->exclusive;
        bool estimate = tf_exclusive_is_estimated(sorted.at[i]);
        printf(SPREAD_ROW, tf_marked(estimate, tf_time((double)time.least)).text,
               tf_phrase("%u", time.least_rank).text, tf_marked(estimate, tf_time(time.mean)).text,
               tf_marked(estimate, tf_time((double)time.most)).text,
               tf_phrase("%u", time.most_rank).text,
               time.most ? tf_phrase("%.2fx", (double)time.most / time.mean).text : "-",
               tf_count(spread->ranks).text);
        tf_end_row(0, sorted.at[i]->name, all);
    }
    tf_print_rest(sorted.count, most);
    free(spreads);
    free((void *)sorted.at);
}

static void print_amounts(uint64_t messages, uint64_t bytes)
{
    printf(" %15s %10s", tf_count(messages).text, tf_size((double)bytes).text);
}

static void print_traffic(const struct tf_profile *profile, bool all)
{
    tf_rank_pairs pairs = tf_pairs_by_traffic(profile);
    size_t most = all ? SIZE_MAX : MOST_PAIRS;
    enum tf_profile_source source = profile->part.source;
    if (pairs.count)
        printf("\nPoint-to-point messages and their bytes%s\n%7s %6s %26s %26s %26s\n",
               source == TF_FROM_TOTALS      ? ""
               : source == TF_FROM_INTERVALS ? ", in the whole run"
                                             : ", as far as the timeline has them",
               "rank A", "rank B", "from A to B", "from B to A", "in total");
    for (size_t i = 0; i < pairs.count && i < most; i++) {
        const struct tf_rank_pair *pair = &pairs.at[i];
        printf("%7u %6u", pair->ranks[0], pair->ranks[1]);
        print_amounts(pair->messages[0], pair->bytes[0]);
        print_amounts(pair->messages[1], pair->bytes[1]);
        print_amounts(pair->messages[0] + pair->messages[1], pair->bytes[0] + pair->bytes[1]);
        putchar('\n');
    }
    tf_print_rest(pairs.count, most);
    free(pairs.at);
}

void tf_print_by_rank(const struct tf_profile *profile, bool all)
{
    print_spreads(profile, all);
    print_traffic(profile, all);
}
