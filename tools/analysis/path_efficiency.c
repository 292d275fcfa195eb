#include "analysis/path_efficiency.h"

#include <math.h>
#include <stdlib.h>

/* Of a path's time: what may lie before MPI_Init without making its efficiencies wrong. */
#define NEGLIGIBLE_SHARE 0.01

/* A function at which the paths of some worker begin. */
struct team_root {
    bool exists;
    double workers[TF_ACTIVITY_N]; /* their time beneath it */
    double masters;                /* the time in it of the threads that start it */
};

/* A path from a team's root on, over all threads of the rank. */
struct team_path {
    uint32_t root; /* a team path */
    uint32_t function;
    bool recursive;
    double threads;
    double all[TF_ACTIVITY_N], longest[TF_ACTIVITY_N];
    double forked[TF_ACTIVITY_N]; /* the workers of teams that are nested in it */
    double on_main;
    const struct tf_profile_thread *thread; /* the latest to take it, and its time */
    double on_thread[TF_ACTIVITY_N];
};

struct rating {
    const struct tf_profile *profile;
    const struct tf_profile_rank *rank;
    struct team_root *roots; /* by function */
    TF_ARRAY(struct team_path) team_paths;
    struct tf_map children; /* (team path, function) -> team path */
};

static void add_scaled(double sum[TF_ACTIVITY_N], const double times[TF_ACTIVITY_N], double scale)
{
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
        sum[activity] += scale * times[activity];
}

static void add_rank_time(struct tf_rank_time *sum, const struct tf_rank_time *time, double scale)
{
    sum->worker_count = time->worker_count;
    add_scaled(sum->main, time->main, scale);
    add_scaled(sum->workers, time->workers, scale);
}

/* What only samples saw at the top of a worker lies in no region, so the worker was idle. */
static bool begins_team(const struct tf_profile_thread *thread, const struct tf_profile_path *path)
{
    return thread->is_worker && path->parent == TF_NONE && !(path->flags & TF_NODE_SAMPLED) &&
           !(path->flags & TF_PATH_FLAT);
}

/* The thread's own time at and beneath each path, in `main`. To be freed. */
static struct tf_rank_time *own_times(struct rating *rating, const struct tf_profile_thread *thread)
{
    struct tf_rank_time *times = tf_allocate(thread->paths.count, sizeof *times);
    for (size_t i = thread->paths.count; i-- > 0;) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        const struct tf_profile_function *function = &rating->profile->functions.at[path->function];
        struct team_root *root = &rating->roots[path->function];
        times[i].worker_count = rating->rank->workers;
        times[i].main[function->activity] += function->is_setup ? 0 : (double)path->exclusive;
        if (path->parent != TF_NONE)
            add_scaled(times[path->parent].main, times[i].main, 1);
        if (begins_team(thread, path)) {
            root->exists = true;
            add_scaled(root->workers, times[i].main, 1);
        } else {
            root->masters += (double)path->inclusive;
        }
    }
    return times;
}

/* Gives each path the time of the workers in the teams that are started beneath it. */
static void add_forked(const struct rating *rating, const struct tf_profile_thread *thread,
                       struct tf_rank_time *times)
{
    for (size_t i = thread->paths.count; i-- > 0;) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        const struct team_root *root = &rating->roots[path->function];
        if (path->parent == TF_NONE)
            continue;
        add_scaled(times[path->parent].workers, times[i].workers, 1);
        if (root->masters > 0)
            add_scaled(times[path->parent].workers, root->workers,
                       (double)path->inclusive / root->masters);
    }
}

static uint32_t team_path_of(struct rating *rating, uint32_t parent,
                             const struct tf_profile_path *path)
{
    uint32_t index = tf_map_get(&rating->children, tf_pair(parent, path->function));
    if (index < rating->team_paths.count)
        return index;
    index = (uint32_t)rating->team_paths.count;
    uint32_t root = parent < index ? rating->team_paths.at[parent].root : index;
    *TF_APPEND(rating->team_paths) = (struct team_path){
        .root = root, .function = path->function, .recursive = path->flags & TF_PATH_RECURSIVE};
    tf_map_put(&rating->children, tf_pair(parent, path->function), index);
    return index;
}

static void add_member(struct team_path *team, const struct tf_profile_thread *thread,
                       const struct tf_rank_time *time)
{
    if (team->thread != thread) {
        team->thread = thread;
        team->threads++;
        add_scaled(team->on_thread, team->on_thread, -1);
    }
    add_scaled(team->on_thread, time->main, 1);
    add_scaled(team->all, time->main, 1);
    add_scaled(team->forked, time->workers, 1);
    team->on_main += thread->is_worker ? 0 : tf_sum_of(time->main);
    if (tf_sum_of(team->on_thread) > tf_sum_of(team->longest))
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
            team->longest[activity] = team->on_thread[activity];
}

/* Gives each path's team path, or TF_NONE. To be freed. */
static uint32_t *join_teams(struct rating *rating, const struct tf_profile_thread *thread,
                            const struct tf_rank_time *times)
{
    uint32_t *teams = tf_allocate(thread->paths.count, sizeof *teams);
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        uint32_t parent = path->parent == TF_NONE ? TF_NONE : teams[path->parent];
        bool is_root = rating->roots[path->function].exists && !(path->flags & TF_PATH_RECURSIVE);
        teams[i] = is_root || parent != TF_NONE
                       ? team_path_of(rating, is_root ? TF_NONE : parent, path)
                       : TF_NONE;
        if (teams[i] < rating->team_paths.count)
            add_member(&rating->team_paths.at[teams[i]], thread, &times[i]);
    }
    return teams;
}

static struct tf_rank_time time_of_team(const struct rating *rating, const struct team_path *team)
{
    struct tf_rank_time time = {.worker_count = rating->rank->workers};
    double size = rating->team_paths.at[team->root].threads;
    add_scaled(time.main, team->longest, 1);
    add_scaled(time.workers, team->all, 1);
    add_scaled(time.workers, team->longest, -1);
    add_scaled(time.workers, team->forked, 1);
    time.workers[TF_ACTIVITY_OPENMP_WAIT] +=
        fmax(0, size * tf_sum_of(team->longest) - tf_sum_of(team->all));
    return time;
}

/* A caller of MPI_Init has time before it. One that holds the rest of the run as well is rated as
 * the run is. Of any other it is not known how much that time is. */
static void leave_out_start(const struct rating *rating, const struct tf_profile_thread *thread,
                            struct tf_rank_time *times)
{
    struct tf_rank_time run = tf_time_of_rank(rating->rank);
    double unrated = tf_sum_of(thread->before) + tf_sum_of(thread->after);
    bool *calls_init = tf_allocate(thread->paths.count, sizeof *calls_init);
    TF_EACH (path, thread->paths)
        if (rating->profile->functions.at[path->function].is_setup)
            unrated -= (double)path->exclusive;
    for (size_t i = thread->paths.count; i-- > 0;) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        const struct tf_profile_function *function = &rating->profile->functions.at[path->function];
        double own = tf_sum_of(times[i].main), nearly = 1 - NEGLIGIBLE_SHARE;
        if (path->parent != TF_NONE)
            calls_init[path->parent] |=
                calls_init[i] || (function->is_setup && !tf_is_finalize(function));
        if (!calls_init[i])
            continue;
        if (own >= nearly * tf_sum_of(run.main) &&
            times[i].main[TF_ACTIVITY_MPI] >= nearly * run.main[TF_ACTIVITY_MPI])
            times[i] = run;
        else if (unrated > NEGLIGIBLE_SHARE * own)
            times[i] = (struct tf_rank_time){0};
    }
    free(calls_init);
}

static void rate_thread(const struct rating *rating, const struct tf_profile_thread *thread,
                        const uint32_t *teams, struct tf_rank_time *times,
                        struct tf_rank_time *functions)
{
    if (!thread->is_worker)
        leave_out_start(rating, thread, times);
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        if (teams[i] < rating->team_paths.count) {
            const struct team_path *team = &rating->team_paths.at[teams[i]];
            struct tf_rank_time time = time_of_team(rating, team);
            double share =
                thread->is_worker ? 1 : tf_sum_of(times[i].main) / fmax(team->on_main, 1);
            times[i] = (struct tf_rank_time){0};
            add_rank_time(&times[i], &time, share);
        } else if (thread->is_worker) {
            times[i] = (struct tf_rank_time){0};
        } else if (!(path->flags & TF_PATH_RECURSIVE)) {
            add_rank_time(&functions[path->function], &times[i], 1);
        }
    }
}

struct tf_path_times tf_path_times_of(const struct tf_profile *profile,
                                      const struct tf_profile_rank *rank)
{
    size_t count = rank->threads.count;
    const struct tf_profile_thread *threads = rank->threads.at;
    struct rating rating = {profile, rank,
                            .roots = tf_allocate(profile->functions.count, sizeof *rating.roots)};
    struct tf_path_times times = {tf_allocate(count, sizeof *times.paths),
                                  tf_allocate(profile->functions.count, sizeof *times.functions),
                                  count};
    uint32_t **teams = tf_allocate(count, sizeof *teams);
    for (size_t i = 0; i < count; i++)
        if (threads[i].index == 0 || threads[i].is_worker)
            times.paths[i] = own_times(&rating, &threads[i]);
    for (size_t i = 0; i < count; i++) {
        if (!times.paths[i])
            continue;
        add_forked(&rating, &threads[i], times.paths[i]);
        teams[i] = join_teams(&rating, &threads[i], times.paths[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (times.paths[i] && teams[i])
            rate_thread(&rating, &threads[i], teams[i], times.paths[i], times.functions);
        free(teams[i]);
    }
    TF_EACH (team, rating.team_paths) {
        struct tf_rank_time time = time_of_team(&rating, team);
        add_rank_time(&times.functions[team->function], &time, !team->recursive);
    }
    free((void *)teams);
    free(rating.roots);
    free(rating.team_paths.at);
    tf_map_free(&rating.children);
    return times;
}

void tf_path_times_free(struct tf_path_times *times)
{
    for (size_t i = 0; i < times->threads; i++)
        free(times->paths[i]);
    free((void *)times->paths);
    free(times->functions);
}
