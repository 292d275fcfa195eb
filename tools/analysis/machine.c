#include "analysis/machine.h"

#include <math.h>

#include "read/profile/rated.h"
#include "settings/text.h"

struct tf_taken_time tf_taken_in(const struct tf_profile_rank *rank,
                                 const struct tf_profile_interval *interval)
{
    (void)rank;
    double all = tf_sum_of(interval->all.main), useful = interval->all.main[TF_ACTIVITY_USEFUL];
    double wait = fmin(interval->run_queue_wait, all), own = wait * useful / fmax(1, all);
    return (struct tf_taken_time){own, wait - own};
}

struct tf_taken_time tf_taken_between(const struct tf_profile_rank *rank, double from, double to)
{
    struct tf_taken_time sum = {0};
    TF_EACH (interval, rank->intervals) {
        double part = tf_overlap(&interval->rated, from, to);
        if (part <= 0)
            continue;
        const double *all = interval->all.main, *rated = interval->rated.main;
        double useful = all[TF_ACTIVITY_USEFUL], rated_useful = rated[TF_ACTIVITY_USEFUL];
        struct tf_taken_time taken = tf_taken_in(rank, interval);
        sum.useful += part * taken.useful * rated_useful / fmax(1, useful);
        sum.waiting += part * taken.waiting * (tf_sum_of(rated) - rated_useful) /
                       fmax(1, tf_sum_of(all) - useful);
    }
    return sum;
}

struct tf_taken_time tf_taken_from(const struct tf_profile_rank *rank)
{
    return tf_taken_between(rank, 0, INFINITY);
}

bool tf_is_mpi_file_call(const struct tf_profile_function *function)
{
    return function->activity == TF_ACTIVITY_MPI && tf_starts_with(function->name, "MPI_File_");
}

struct tf_file_time tf_file_time_of(const struct tf_profile *profile,
                                    const struct tf_profile_rank *rank,
                                    const struct tf_profile_thread *thread)
{
    (void)rank;
    struct tf_file_time time = {0};
    TF_EACH (path, thread->paths) {
        const struct tf_profile_function *function = &profile->functions.at[path->function];
        if (tf_is_mpi_file_call(function))
            time.mpi += (double)path->exclusive;
        else if (strcmp(function->name, "(blocked: file)") == 0)
            time.useful += (double)path->exclusive;
    }
    return time;
}
