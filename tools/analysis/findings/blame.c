#include "analysis/findings/blame.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system_library.h"

/* Of a function's time, for one owner to stand for it. */
#define MAIN_OWNER_SHARE 0.6

static bool is_in_system(const struct tf_profile *profile,
                         const struct tf_profile_function *function)
{
    if (!function->modules.count)
        return function->name[0] == '(';
    return tf_is_system_library(basename(profile->modules.at[function->modules.at->module].path));
}

bool tf_has_other_owner(const struct tf_profile *profile, uint32_t function)
{
    const struct tf_profile_function *own = &profile->functions.at[function];
    return own->sampled && is_in_system(profile, own);
}

uint32_t *tf_owners_of(const struct tf_profile *profile, const struct tf_profile_thread *thread)
{
    uint32_t *owners = tf_allocate(thread->paths.count, sizeof *owners);
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        bool passes_on = (path->flags & TF_NODE_SAMPLED) && path->parent != TF_NONE &&
                         is_in_system(profile, &profile->functions.at[path->function]);
        owners[i] = passes_on ? owners[path->parent] : path->function;
    }
    return owners;
}

uint32_t tf_main_owner(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                       uint32_t function)
{
    double *times = tf_new_times(profile), all = 0;
    TF_EACH (thread, rank->threads) {
        uint32_t *owners = tf_owners_of(profile, thread);
        TF_EACH (path, thread->paths)
            if (thread->counts && path->function == function) {
                times[owners[path - thread->paths.at]] += (double)path->exclusive;
                all += (double)path->exclusive;
            }
        free(owners);
    }
    uint32_t owner = tf_take_heaviest(times, profile, MAIN_OWNER_SHARE * all);
    return owner == TF_NONE ? function : owner;
}

double *tf_new_times(const struct tf_profile *profile)
{
    return tf_allocate(profile->functions.count, sizeof(double));
}

void tf_add_times(double *times, const struct tf_profile *profile,
                  const struct tf_profile_thread *thread, enum tf_activity activity, double weight)
{
    uint32_t *owners = tf_owners_of(profile, thread);
    TF_EACH (path, thread->paths) {
        const struct tf_profile_function *function = &profile->functions.at[path->function];
        if (function->activity == activity && !function->is_setup && thread->counts)
            times[owners[path - thread->paths.at]] += weight * (double)path->exclusive;
    }
    free(owners);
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

bool tf_is_beneath(const struct tf_profile_thread *thread, uint32_t path, uint32_t function)
{
    while (path != TF_NONE && thread->paths.at[path].function != function)
        path = thread->paths.at[path].parent;
    return path != TF_NONE;
}
