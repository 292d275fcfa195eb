/* A parallel region whose threads wait at its barriers for one with more work. */
#include <math.h>

#include "analysis/findings/thread_cases.h"
#include "analysis/findings/thread_searches.h"

/* Of a region's time. Two cores can differ by a third for some seconds. */
#define SHORT_SHARE 0.16
#define LASTING_SHARE 0.1
/* Of the loss: if one thread's total has so much, the imbalance stays there. */
#define STAYING_SHARE 0.6
/* Of a function's time: if the main thread has so much, no other runs it. */
#define ALONE_SHARE 0.97
#define RANKS_READ 4U

static bool stays(const struct tf_team_time *team)
{
    return team->most_work - team->mean_work >= STAYING_SHARE * team->to_imbalance;
}

static double add_work(struct tf_excess *excess, const struct tf_team_time *team, double of_busiest,
                       double of_all)
{
    double sum = 0;
    TF_EACH (thread, excess->profile->ranks.at[team->rank].threads) {
        double weight = of_all + (thread->index == team->busiest ? of_busiest : 0);
        if (tf_is_in_teams(thread))
            sum += weight * tf_excess_add_roles(excess, thread, team->region,
                                                TF_ANY_WORK & ~TF_ROLE_BIT(TF_SOLO_WORK), weight);
    }
    return sum;
}

static struct tf_blamed take_suspect(struct tf_excess *excess, double total)
{
    struct tf_blamed suspects[TF_MOST_SUSPECTS];
    tf_find_suspects(excess, total, suspects);
    tf_excess_free(excess);
    return total > 0 ? suspects[0] : (struct tf_blamed){TF_NONE, 0, false};
}

static uint32_t blame_totals(const struct tf_thread_search *search, struct tf_region_teams teams,
                             double least)
{
    struct tf_excess excess = tf_excess_new(search->profile);
    double total = 0;
    TF_EACH (team, teams)
        if (search->losses[team->rank] >= least && stays(team))
            total += add_work(&excess, team, 1, -1.0 / team->threads);
    return take_suspect(&excess, total).function;
}

static uint32_t blame_phases(const struct tf_thread_search *search, struct tf_region_teams teams,
                             double least)
{
    struct tf_excess excess = tf_excess_new(search->profile);
    double total = 0, most = 0;
    unsigned read = 0;
    TF_EACH (team, teams)
        if (search->losses[team->rank] >= least && read++ < RANKS_READ)
            total += tf_excess_add_phases(&excess, search->archive, team->rank, team->region,
                                          team->threads) /
                     (team->threads - 1);
    for (size_t i = 0; i < search->profile->functions.count; i++)
        most = fmax(most, excess.within[i]);
    return take_suspect(&excess, most >= total / 4 ? most : 0).function;
}

/* GCC gives `master` no region, so this is how it shows. */
static bool runs_on_main_alone(const struct tf_profile *profile, const struct tf_team_time *team,
                               uint32_t function)
{
    if (team->busiest != 0 || function == TF_NONE)
        return false;
    struct tf_excess excess = tf_excess_new(profile);
    add_work(&excess, team, 1, -ALONE_SHARE);
    bool alone = excess.within[function] > 0;
    tf_excess_free(&excess);
    return alone;
}

/* "60 % longer than", "3.2x as long as" */
static struct tf_phrase longer_than(double ratio)
{
    return ratio < 2 ? tf_phrase("%.0f %% longer than", 100 * (ratio - 1))
                     : tf_phrase("%.1fx as long as", ratio);
}

static void add_finding(struct tf_thread_search *search, struct tf_region_teams teams, double gain)
{
    const struct tf_profile *profile = search->profile;
    const struct tf_team_time *worst = tf_worst_team(search, teams);
    double least = search->losses[worst->rank] / 2;
    uint32_t function = (stays(worst) ? blame_totals : blame_phases)(search, teams, least);
    uint32_t barrier = tf_main_wait(profile, worst, TF_BARRIER_WAIT);
    bool is_serial = stays(worst) && runs_on_main_alone(profile, worst, function);
    struct tf_finding *finding =
        tf_add_thread_finding(search, is_serial ? TF_FINDING_SERIALISATION : TF_FINDING_IMBALANCE,
                              function == TF_NONE ? worst->region : function, barrier, gain);
    const char *name = tf_function_label(profile, finding->function);
    struct tf_phrase ranks = tf_thread_finding_ranks(profile, finding);
    if (stays(worst))
        finding->thread = worst->busiest;
    finding->headline =
        is_serial ? tf_format("Serial stretch, %s: only the main thread runs %s.", ranks.text, name)
        : stays(worst)
            ? tf_format("Thread imbalance: thread %u of %s works %s the mean, in %s.",
                        worst->busiest, tf_rank_phrase(profile, worst->rank).text,
                        longer_than(worst->most_work / worst->mean_work).text, name)
            : tf_format("Thread imbalance, %s: now one thread and now another has more of %s.",
                        ranks.text, name);
    finding->detail =
        tf_format("The %u threads wait for %.0f %% of the parallel region, mostly in %s.",
                  worst->threads, 100 * worst->on[TF_BARRIER_WAIT] / worst->threads / worst->span,
                  tf_function_label(profile, barrier));
    finding->evidence = tf_copy_text(
        function == TF_NONE ? "the time in the region's barriers. No function stands out in it."
        : stays(worst)      ? "the time in the region's barriers, and each thread's call tree."
                            : "the time in the region's barriers, and what ran before those in the "
                              "timeline.");
    finding->advice = tf_copy_text(
        is_serial ? "Share that work among the threads, or let the others go on meanwhile."
                  : "Try schedule(dynamic) or tasks, or divide the work by its cost.");
}

void tf_find_uneven_threads(struct tf_thread_search *search)
{
    double share = search->elapsed < TF_LASTING_NS ? SHORT_SHARE : LASTING_SHARE;
    for (struct tf_region_teams teams = {0}; tf_next_region(search, &teams);) {
        TF_EACH (team, teams)
            if (team->to_imbalance >= share * team->span)
                search->losses[team->rank] = team->to_imbalance;
        double gain = tf_gain_without_losses(search);
        if (gain >= search->least_gain)
            add_finding(search, teams, gain);
    }
}
