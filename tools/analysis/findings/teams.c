#include "analysis/findings/teams.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/constructs.h"
#include "analysis/efficiency.h"
#include "analysis/findings/blame.h"
#include "analysis/machine.h"
#include "read/profile/rated.h"

/* What a barrier and a free lock can take with nothing to wait for. */
#define BARRIER_NS 50e3
#define FREE_LOCK_NS 100.0
/* A team is held up by any thread that waits for a CPU.
 */
#define DELAY_PER_STARVATION 2.0
#define TIME_SLICES_NS 12e6
/* Blocked threads are looked at no more often. */
#define SAMPLE_NS 10e6

struct team_place {
    uint32_t region;
    enum tf_team_role role, work; /* the second is that of useful paths beneath it */
};

/* To be freed. */
static struct team_place *places_of(const struct tf_profile *profile,
                                    const struct tf_profile_thread *thread)
{
    struct team_place *places = tf_allocate(thread->paths.count, sizeof *places);
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        const struct tf_profile_function *function = &profile->functions.at[path->function];
        enum tf_construct_kind kind = tf_construct_of(function);
        bool is_useful = function->activity == TF_ACTIVITY_USEFUL;
        struct team_place place = {.region = TF_NONE, .work = TF_SHARED_WORK};
        if (path->flags & TF_PATH_FLAT)
            place.work = TF_TEAM_OVERHEAD;
        else if (path->parent != TF_NONE)
            place = places[path->parent];
        if (kind == TF_IS_PARALLEL && is_useful && place.region == TF_NONE)
            place.region = path->function;
        if (place.work != TF_TEAM_OVERHEAD)
            place.work = kind == TF_IS_SOLO                             ? TF_SOLO_WORK
                         : kind == TF_IS_EXCLUSIVE                      ? TF_EXCLUSIVE_WORK
                         : kind == TF_IS_TASK || kind == TF_IS_PARALLEL ? TF_SHARED_WORK
                                                                        : place.work;
        place.role = kind == TF_IS_BARRIER     ? TF_BARRIER_WAIT
                     : kind == TF_IS_LOCK_WAIT ? TF_LOCK_WAIT
                     : is_useful               ? place.work
                                               : TF_TEAM_OVERHEAD;
        places[i] = place;
    }
    return places;
}

/* A team while its threads are added up. */
struct team_sums {
    struct tf_team_time team;
    double barriers, locks;     /* calls */
    double for_sections;        /* of its lock waits, those for critical and ordered */
    double blocked;             /* of its work, the most that can be waiting for pthreads' locks */
    double own[TF_TEAM_ROLE_N]; /* of the thread at hand */
};

typedef TF_ARRAY(struct team_sums) team_list;

static void end_thread(struct team_sums *sums, const struct tf_profile_thread *thread)
{
    struct tf_team_time *team = &sums->team;
    double span = 0, work = sums->own[TF_SHARED_WORK] + sums->own[TF_EXCLUSIVE_WORK];
    for (unsigned role = 0; role < TF_TEAM_ROLE_N; role++) {
        span += sums->own[role];
        team->on[role] += sums->own[role];
        sums->own[role] = 0;
    }
    if (span <= 0)
        return;
    team->threads++;
    team->span = fmax(team->span, span);
    team->has_main |= thread->index == 0;
    sums->blocked += fmin(work, thread->lock_wait);
    if (work > team->most_work) {
        team->most_work = work;
        team->busiest = thread->index;
    }
}

static void add_thread(team_list *teams, struct tf_map *known, const struct tf_profile *profile,
                       const struct tf_profile_thread *thread)
{
    struct team_place *places = places_of(profile, thread);
    for (size_t i = 0; i < thread->paths.count; i++) {
        if (places[i].region == TF_NONE)
            continue;
        uint32_t index = tf_map_get(known, places[i].region);
        if (!teams->at || index == TF_NONE) {
            tf_map_put(known, places[i].region, index = (uint32_t)teams->count);
            TF_APPEND(*teams)->team.region = places[i].region;
        }
        struct team_sums *sums = &teams->at[index];
        const struct tf_profile_path *path = &thread->paths.at[i];
        sums->own[places[i].role] += (double)path->exclusive;
        sums->barriers += places[i].role == TF_BARRIER_WAIT ? (double)path->calls : 0;
        sums->locks += places[i].role == TF_LOCK_WAIT ? (double)path->calls : 0;
        if (places[i].role == TF_LOCK_WAIT &&
            tf_is_of_section(&profile->functions.at[path->function]))
            sums->for_sections += (double)path->exclusive;
    }
    free(places);
    TF_EACH (sums, *teams)
        end_thread(sums, thread);
}

/* The shares of a thread's work, and of all its time, in which it had no CPU. */
struct starvation {
    double at_work, overall;
};

/* That of the main thread, or of the one that fared worst. Work that sleeps needs no CPU. */
static struct starvation starvation_of(const struct tf_profile_rank *rank)
{
    struct tf_taken_time taken = tf_taken_from(rank);
    struct tf_rank_time time = tf_time_of_rank(rank);
    double length = fmax(1, tf_sum_of(time.main)), worst = 0;
    TF_EACH (binding, rank->machine.bindings)
        worst = fmax(worst,
                     binding->most_waited / fmax(length, binding->most_ran + binding->most_waited));
    return (struct starvation){fmax(fmin(1, taken.useful / fmax(1, time.main[TF_ACTIVITY_USEFUL])),
                                    worst * rank->machine.runnable_useful),
                               fmin(1, (taken.useful + taken.waiting) / length)};
}

/* What stays with one thread shows in its work. Of what moves there is only the waiting, which a
 * barrier also causes by itself, and far more so if its threads have to wait for a CPU. */
static double imbalance_in(const struct team_sums *sums, const struct tf_team_time *team,
                           double waiting, struct starvation starved)
{
    double passes = sums->barriers / team->threads;
    double queued =
        starved.overall * fmin(DELAY_PER_STARVATION * team->span, TIME_SLICES_NS * passes);
    double loss = fmax(fmin(waiting, team->most_work - team->mean_work),
                       waiting - BARRIER_NS * passes - queued);
    return fmax(0, loss - DELAY_PER_STARVATION * starved.at_work * team->mean_work);
}

/* Threads that take a lock in turn also reach the next barrier in turn, and wait there about as
 * long again. What solo work and locks do not explain of the barriers' time is imbalance. */
static struct tf_team_time divide_losses(const struct team_sums *sums, struct starvation starved)
{
    struct tf_team_time team = sums->team;
    double threads = team.threads, barriers = team.on[TF_BARRIER_WAIT];
    double for_solo = fmin(barriers, (threads - 1) * team.on[TF_SOLO_WORK]);
    double locks = fmax(0, team.on[TF_LOCK_WAIT] - FREE_LOCK_NS * sums->locks);
    double after_locks = fmin(barriers - for_solo, locks + sums->blocked);
    /* A section makes the others wait for no longer than it runs. */
    double most_for_locks = (threads - 1) * team.on[TF_EXCLUSIVE_WORK] +
                            2 * (team.on[TF_LOCK_WAIT] - sums->for_sections);
    double for_locks = fmin(locks + fmin(locks, after_locks), most_for_locks);
    team.mean_work = (team.on[TF_SHARED_WORK] + team.on[TF_EXCLUSIVE_WORK]) / threads;
    team.to_blocking =
        (sums->blocked + fmin(sums->blocked, fmax(0, after_locks - locks))) / threads;
    team.to_solo = for_solo / threads;
    team.to_locks = fmin(for_locks / threads, team.span - team.most_work) * (1 - starved.at_work);
    team.to_imbalance =
        imbalance_in(sums, &team, (barriers - for_solo - after_locks) / threads, starved);
    return team;
}

static void add_rank(tf_team_times *all, const struct tf_profile *profile,
                     const struct tf_profile_rank *rank)
{
    team_list teams = {0};
    struct tf_map known = {0};
    TF_EACH (thread, rank->threads)
        if (tf_is_in_teams(thread))
            add_thread(&teams, &known, profile, thread);
    struct starvation starved = starvation_of(rank);
    /* The others are nested in the main thread's, unless that starts none. */
    bool main_has_teams = false;
    TF_EACH (sums, teams)
        main_has_teams |= sums->team.has_main;
    TF_EACH (sums, teams) {
        sums->team.rank = (uint32_t)(rank - profile->ranks.at);
        if (sums->team.threads > 1 && sums->team.has_main == main_has_teams)
            *TF_APPEND(*all) = divide_losses(sums, starved);
    }
    free(teams.at);
    tf_map_free(&known);
}

tf_team_times tf_time_in_teams(const struct tf_profile *profile)
{
    tf_team_times all = {0};
    TF_EACH (rank, profile->ranks)
        if (rank->workers && rank->threads.count)
            add_rank(&all, profile, rank);
    return all;
}

double tf_excess_add_roles(struct tf_excess *excess, const struct tf_profile_thread *thread,
                           uint32_t region, unsigned roles, double weight)
{
    size_t count = thread->paths.count;
    struct team_place *places = places_of(excess->profile, thread);
    struct tf_profile_thread cut = *thread;
    cut.paths.at = tf_allocate(count, sizeof *cut.paths.at);
    double *times = tf_allocate(2 * count, sizeof *times), *variances = times + count, sum = 0;
    for (size_t i = 0; i < count; i++) {
        struct tf_profile_path *path = &cut.paths.at[i];
        *path = thread->paths.at[i];
        if (path->parent != TF_NONE && places[path->parent].region != places[i].region)
            path->parent = TF_NONE;
        if (places[i].region != region || !(roles & TF_ROLE_BIT(places[i].role)))
            continue;
        sum += (double)path->exclusive;
        times[i] = weight * (double)path->exclusive;
        variances[i] = path->flags & TF_NODE_SAMPLED ? weight * times[i] * SAMPLE_NS : 0;
    }
    tf_excess_add(excess, &cut, times, variances);
    free(times);
    free(cut.paths.at);
    free(places);
    return sum;
}

uint32_t tf_main_wait(const struct tf_profile *profile, const struct tf_team_time *team,
                      enum tf_team_role role)
{
    double *times = tf_new_times(profile);
    TF_EACH (thread, profile->ranks.at[team->rank].threads) {
        struct team_place *places = places_of(profile, thread);
        for (size_t i = 0; i < thread->paths.count; i++)
            if (places[i].region == team->region && places[i].role == role)
                times[thread->paths.at[i].function] += (double)thread->paths.at[i].exclusive;
        free(places);
    }
    return tf_take_heaviest(times, profile, 0);
}
