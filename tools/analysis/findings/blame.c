#include "analysis/findings/blame.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/windows.h"

double *tf_new_times(const struct tf_profile *profile)
{
    return tf_allocate(profile->functions.count, sizeof(double));
}

void tf_add_times(double *times, const struct tf_profile *profile,
                  const struct tf_profile_thread *thread, enum tf_activity activity, double weight)
{
    TF_EACH (path, thread->paths) {
        const struct tf_profile_function *function = &profile->functions.at[path->function];
        if (function->activity == activity && !function->is_setup && thread->counts)
            times[path->function] += weight * (double)path->exclusive;
    }
}

static double useful_in(const struct tf_profile_span *span)
{
    return span->main[TF_ACTIVITY_USEFUL] + span->workers[TF_ACTIVITY_USEFUL];
}

void tf_add_times_before_init(double *times, const struct tf_profile_rank *rank, double weight)
{
    TF_EACH (interval, rank->intervals) {
        double early = 1 - useful_in(&interval->rated) / fmax(1, useful_in(&interval->all));
        TF_EACH (share, interval->shares)
            times[share->function] += weight * early * share->exclusive;
    }
}

uint32_t tf_take_heaviest(double *times, const struct tf_profile *profile, double least)
{
    uint32_t heaviest = TF_NONE;
    for (uint32_t i = 0; i < profile->functions.count; i++)
        if (times[i] > least)
            least = times[heaviest = i];
    free(times);
    return heaviest;
}

uint32_t tf_excess_function(const struct tf_profile *profile, const struct tf_profile_rank *busiest,
                            double least)
{
    double *excess = tf_new_times(profile), ranks = (double)tf_ranks_present(profile);
    TF_EACH (rank, profile->ranks) {
        tf_add_times_before_init(excess, rank, 1 / ranks - (rank == busiest));
        TF_EACH (thread, rank->threads)
            tf_add_times(excess, profile, thread, TF_ACTIVITY_USEFUL,
                         (rank == busiest) - 1 / ranks);
    }
    for (size_t i = 0; i < profile->functions.count; i++)
        excess[i] *= profile->functions.at[i].activity == TF_ACTIVITY_USEFUL;
    return tf_take_heaviest(excess, profile, least);
}
