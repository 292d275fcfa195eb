/* Work that one thread does while the rest of its team has none: outside the parallel regions, or
 * in single, master and masked. */
#include <math.h>

#include "analysis/findings/blame.h"
#include "analysis/findings/thread_searches.h"

/* Adds what the rank's main thread does alone, weighed by what its team could save of that. */
static double add_serial_work(struct tf_excess *excess, const struct tf_profile_rank *rank,
                              uint32_t threads)
{
    const struct tf_profile_thread *thread = rank->threads.at;
    double weight = 1 - 1.0 / threads;
    double time = tf_excess_add_roles(excess, thread, TF_NONE, TF_ANY_WORK, weight);
    tf_add_times_before_init(excess->own, rank, -weight);
    time -= thread->before[TF_ACTIVITY_USEFUL] - thread->parallel_before;
    time -= thread->after[TF_ACTIVITY_USEFUL] + thread->lock_wait;
    return weight * fmax(0, time + (double)thread->outside);
}

static void add_findings(struct tf_thread_search *search, struct tf_excess *excess, double total,
                         const struct tf_team_time *solo)
{
    const struct tf_profile *profile = search->profile;
    struct tf_blamed suspects[TF_MOST_SUSPECTS];
    double gain = tf_gain_without_losses(search);
    unsigned count = gain >= search->least_gain ? tf_find_suspects(excess, total, suspects) : 0;
    for (unsigned i = 0; i < count; i++) {
        double own = gain * fmin(1, suspects[i].time / total);
        if (own < search->least_gain)
            break;
        struct tf_finding *finding = tf_add_thread_finding(
            search, TF_FINDING_SERIALISATION, suspects[i].function,
            solo ? tf_main_wait(profile, solo, TF_BARRIER_WAIT) : TF_NONE, own);
        if (!solo)
            finding->thread = 0;
        finding->headline = tf_format(
            "Serial stretch, %s: only %s %s%s%s.", tf_thread_finding_ranks(profile, finding).text,
            solo ? "one thread" : "the main thread",
            finding->function == TF_NONE ? "works" : "runs ",
            finding->function == TF_NONE ? "" : tf_function_label(profile, finding->function),
            finding->function != TF_NONE && suspects[i].with_callees ? " and what it calls" : "");
        finding->detail =
            solo ? tf_format("It is in single or master, and the others wait in %s.",
                             tf_function_label(profile, finding->waits_in))
                 : tf_format("The others are idle outside parallel regions, which costs %s in all.",
                             tf_time(gain).text);
        finding->evidence = tf_copy_text("the threads' call trees. The gain is that of dividing it "
                                         "evenly among them.");
        finding->advice = tf_copy_text(
            solo ? "Share that work among the threads, or let the others go on with nowait."
                 : "Run it in parallel, or use more ranks with fewer threads each.");
    }
    tf_excess_free(excess);
}

static void find_outside_regions(struct tf_thread_search *search)
{
    const struct tf_profile *profile = search->profile;
    struct tf_excess excess = tf_excess_new(profile);
    double total = 0;
    /* First the size of each rank's largest team. */
    tf_clear_losses(search);
    TF_EACH (team, search->teams)
        if (team->has_main)
            search->losses[team->rank] = fmax(search->losses[team->rank], team->threads);
    for (size_t rank = 0; rank < profile->ranks.count; rank++) {
        uint32_t threads = (uint32_t)search->losses[rank];
        if (threads)
            total += search->losses[rank] =
                add_serial_work(&excess, &profile->ranks.at[rank], threads);
    }
    add_findings(search, &excess, total, NULL);
}

static void find_inside(struct tf_thread_search *search, struct tf_region_teams teams)
{
    TF_EACH (team, teams)
        search->losses[team->rank] = team->to_solo;
    if (tf_gain_without_losses(search) < search->least_gain)
        return;
    struct tf_excess excess = tf_excess_new(search->profile);
    double total = 0;
    TF_EACH (team, teams)
        TF_EACH (thread, search->profile->ranks.at[team->rank].threads)
            total +=
                tf_excess_add_roles(&excess, thread, team->region, TF_ROLE_BIT(TF_SOLO_WORK), 1);
    add_findings(search, &excess, total, tf_worst_team(search, teams));
}

void tf_find_serial_stretches(struct tf_thread_search *search)
{
    find_outside_regions(search);
    for (struct tf_region_teams teams = {0}; tf_next_region(search, &teams);)
        find_inside(search, teams);
}
