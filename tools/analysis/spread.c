#include "analysis/spread.h"

#include <stdlib.h>
#include <string.h>

struct rank_totals {
    uint64_t exclusive, inclusive, calls;
};

static void add_rank(struct rank_totals *totals, const struct tf_profile_rank *rank)
{
    TF_EACH (thread, rank->threads) {
        if (!thread->counts && !tf_has_calls(thread->kind))
            continue;
        TF_EACH (path, thread->paths) {
            struct rank_totals *sum = &totals[path->function];
            sum->exclusive += path->exclusive;
            sum->inclusive += path->flags & TF_PATH_RECURSIVE ? 0 : path->inclusive;
            sum->calls += path->calls;
        }
    }
}

/* `seen` ranks came before. */
static void include(struct tf_spread *spread, uint64_t value, uint32_t rank, uint32_t seen)
{
    if (seen == 0 || value < spread->least)
        spread->least = value, spread->least_rank = rank;
    if (seen == 0 || value > spread->most)
        spread->most = value, spread->most_rank = rank;
    spread->mean += ((double)value - spread->mean) / (seen + 1);
}

struct tf_function_spread *tf_spread_over_ranks(const struct tf_profile *profile)
{
    size_t count = profile->functions.count;
    struct tf_function_spread *spreads = tf_allocate(count, sizeof *spreads);
    struct rank_totals *totals = tf_allocate(count, sizeof *totals);
    for (uint32_t rank = 0, seen = 0; rank < profile->ranks.count; rank++) {
        if (profile->ranks.at[rank].missing)
            continue;
        memset(totals, 0, count * sizeof *totals);
        add_rank(totals, &profile->ranks.at[rank]);
        for (size_t i = 0; i < count; i++) {
            include(&spreads[i].exclusive, totals[i].exclusive, rank, seen);
            include(&spreads[i].inclusive, totals[i].inclusive, rank, seen);
            include(&spreads[i].calls, totals[i].calls, rank, seen);
            spreads[i].ranks += totals[i].inclusive || totals[i].calls;
        }
        seen++;
    }
    free(totals);
    return spreads;
}
