#include "analysis/findings/thread_losses.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/efficiency.h"
#include "analysis/findings/noise.h"
#include "analysis/findings/thread_cases.h"
#include "analysis/windows.h"

/* Of the worst rank's loss, for another to be listed. */
#define LISTED_SHARE 0.5

static int by_region_and_rank(const void *left, const void *right)
{
    const struct tf_team_time *a = left, *b = right;
    TF_ORDER_BY(a->region, b->region);
    TF_ORDER_BY(a->rank, b->rank);
    return 0;
}

struct tf_thread_search tf_thread_search_start(struct tf_findings *found,
                                               const struct tf_profile *profile,
                                               struct tf_archive *archive)
{
    struct tf_thread_search search = {profile,
                                      archive,
                                      found,
                                      found->waiting.lost.elapsed,
                                      tf_least_gain(&found->waiting.lost),
                                      tf_allocate(profile->ranks.count, sizeof *search.busy),
                                      tf_allocate(profile->ranks.count, sizeof *search.losses),
                                      tf_time_in_teams(profile)};
    for (size_t i = 0; i < profile->ranks.count; i++) {
        struct tf_rank_time time = tf_time_of_rank(&profile->ranks.at[i]);
        struct tf_cpu_time cpu = tf_cpu_time_of(&time);
        search.busy[i] = profile->ranks.at[i].missing ? 0 : tf_outside_mpi(&cpu);
    }
    tf_sort(search.teams.at, search.teams.count, sizeof *search.teams.at, by_region_and_rank);
    return search;
}

void tf_thread_search_end(struct tf_thread_search *search)
{
    free(search->busy);
    free(search->losses);
    free(search->teams.at);
}

void tf_clear_losses(struct tf_thread_search *search)
{
    memset(search->losses, 0, search->profile->ranks.count * sizeof *search->losses);
}

bool tf_next_region(struct tf_thread_search *search, struct tf_region_teams *teams)
{
    size_t first = teams->at ? (size_t)(teams->at - search->teams.at) + teams->count : 0;
    if (first == search->teams.count)
        return false;
    *teams = (struct tf_region_teams){&search->teams.at[first], 0};
    while (first + teams->count < search->teams.count &&
           teams->at[teams->count].region == teams->at->region)
        teams->count++;
    tf_clear_losses(search);
    return true;
}

struct rank_loss {
    uint32_t rank;
    double loss;
};

static int by_loss(const void *left, const void *right)
{
    const struct rank_loss *a = left, *b = right;
    TF_ORDER_BY(b->loss, a->loss);
    TF_ORDER_BY(a->rank, b->rank);
    return 0;
}

/* The worst first; to be freed. */
static struct rank_loss *sorted_losses(const struct tf_thread_search *search)
{
    size_t count = search->profile->ranks.count;
    struct rank_loss *sorted = tf_allocate(count, sizeof *sorted);
    for (uint32_t rank = 0; rank < count; rank++)
        sorted[rank] = (struct rank_loss){rank, search->losses[rank]};
    tf_sort(sorted, count, sizeof *sorted, by_loss);
    return sorted;
}

/* The job goes at the pace of its busiest rank, so a loss on another may cost nothing. But what
 * most ranks lose counts, even if it was missed on one. */
double tf_gain_without_losses(const struct tf_thread_search *search)
{
    double before = 0, after = 0;
    for (size_t rank = 0; rank < search->profile->ranks.count; rank++) {
        before = fmax(before, search->busy[rank]);
        after = fmax(after, search->busy[rank] - search->losses[rank]);
    }
    struct rank_loss *sorted = sorted_losses(search);
    double usual = sorted[tf_ranks_present(search->profile) / 2].loss;
    free(sorted);
    return fmin(fmax(before - after, usual), search->elapsed);
}

const struct tf_team_time *tf_worst_team(const struct tf_thread_search *search,
                                         struct tf_region_teams teams)
{
    const struct tf_team_time *worst = teams.at;
    TF_EACH (team, teams)
        if (search->losses[team->rank] > search->losses[worst->rank])
            worst = team;
    return worst;
}

static const char *symbol_of(const struct tf_profile_function *function)
{
    return *function->mangled ? function->mangled : function->name;
}

/* GCC and clang name the body of a construct after the function that it is written in. */
static uint32_t written_in(const struct tf_profile *profile, uint32_t body)
{
    const char *symbol = symbol_of(&profile->functions.at[body]);
    const char *suffix = strstr(symbol, "._omp_fn.") ?: strstr(symbol, ".omp_outlined");
    for (uint32_t i = 0; suffix && i < profile->functions.count; i++) {
        const char *other = symbol_of(&profile->functions.at[i]);
        if (strncmp(other, symbol, (size_t)(suffix - symbol)) == 0 && !other[suffix - symbol])
            return i;
    }
    return body;
}

struct tf_finding *tf_add_thread_finding(struct tf_thread_search *search, enum tf_finding_kind kind,
                                         uint32_t function, uint32_t waits_in, double gain)
{
    const struct tf_profile *profile = search->profile;
    struct tf_finding *finding = tf_add_finding(search->found, profile, kind);
    struct rank_loss *sorted = sorted_losses(search);
    for (size_t i = 0; i < profile->ranks.count && sorted[i].loss >= LISTED_SHARE * sorted->loss;
         i++)
        *TF_APPEND(finding->ranks) = sorted[i].rank;
    free(sorted);
    finding->is_within_ranks = true;
    finding->cost = gain;
    finding->waits_in = waits_in;
    finding->function = function == TF_NONE ? TF_NONE : written_in(profile, function);
    if (finding->function != function && profile->functions.at[function].line) {
        finding->file = tf_copy_text(profile->functions.at[function].file);
        finding->line = profile->functions.at[function].line;
    }
    tf_find_thread_case(finding, function, search->archive, profile);
    return finding;
}

struct tf_phrase tf_thread_finding_ranks(const struct tf_profile *profile,
                                         const struct tf_finding *finding)
{
    size_t count = finding->ranks.count;
    struct tf_phrase first = tf_rank_phrase(profile, finding->ranks.at[0]);
    return count == 1                      ? first
           : count == profile->ranks.count ? tf_phrase("all %s", tf_plural(count, "rank").text)
                                           : tf_phrase("%s and %zu more", first.text, count - 1);
}
