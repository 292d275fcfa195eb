#include "analysis/efficiency.h"

#include <math.h>
#include <stdlib.h>

struct tf_rank_time tf_time_of_rank(const struct tf_profile_rank *rank)
{
    struct tf_rank_time time = {.worker_count = rank->workers};
    TF_EACH (thread, rank->threads)
        if (thread->index == 0 || thread->is_worker)
            for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
                (thread->is_worker ? time.workers : time.main)[activity] += thread->rated[activity];
    return time;
}

struct tf_rank_time tf_time_between(const struct tf_profile_rank *rank, double from, double to)
{
    struct tf_rank_time time = {.worker_count = rank->workers};
    TF_EACH (interval, rank->intervals) {
        double part = tf_overlap(&interval->rated, from, to);
        for (unsigned activity = 0; part > 0 && activity < TF_ACTIVITY_N; activity++) {
            time.main[activity] += part * interval->rated.main[activity];
            time.workers[activity] += part * interval->rated.workers[activity];
        }
    }
    return time;
}

/* The whole run if `to` is 0. */
static struct tf_efficiency efficiency_of_ranks(const struct tf_profile *profile, double from,
                                                double to)
{
    struct tf_cpu_time all = {0}, *nodes = tf_allocate(profile->hosts.texts.count, sizeof *nodes);
    TF_EACH (rank, profile->ranks) {
        if (rank->missing)
            continue;
        struct tf_rank_time spent =
            to > 0 ? tf_time_between(rank, from, to) : tf_time_of_rank(rank);
        struct tf_cpu_time time = tf_cpu_time_of(&spent);
        tf_cpu_time_merge(&all, &time);
        tf_cpu_time_merge(&nodes[rank->node], &time);
    }
    double busiest = 0;
    for (size_t node = 0; node < profile->hosts.texts.count; node++)
        busiest = fmax(busiest, tf_outside_mpi(&nodes[node]));
    free(nodes);
    return tf_efficiency_of(&all, busiest);
}

struct tf_efficiency tf_run_efficiency(const struct tf_profile *profile)
{
    return efficiency_of_ranks(profile, 0, 0);
}

struct tf_efficiency tf_efficiency_between(const struct tf_profile *profile, double from, double to)
{
    return efficiency_of_ranks(profile, from, to);
}

double tf_run_queue_share(const struct tf_profile_rank *rank)
{
    double run_queue_wait = 0, all = 0;
    TF_EACH (interval, rank->intervals) {
        run_queue_wait += interval->run_queue_wait;
        all += interval->all.end - interval->all.start;
    }
    return run_queue_wait < all ? run_queue_wait / all : all > 0;
}

double tf_longest_rank_time(const struct tf_profile *profile)
{
    double elapsed = 0;
    TF_EACH (rank, profile->ranks) {
        struct tf_rank_time spent = tf_time_of_rank(rank);
        elapsed = fmax(elapsed, tf_cpu_time_of(&spent).elapsed);
    }
    return elapsed;
}
