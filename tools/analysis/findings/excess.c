#include "analysis/findings/excess.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/blame.h"

/* Of the total: for a function by itself, and with its callees. */
#define OWN_SHARE 0.3
#define SHARE_WITHIN 0.6
/* Standard deviations within which samples cannot tell two times apart. */
#define DOUBT 2
/* Blocked threads are looked at no more often. */
#define LEAST_PERIOD_NS 10e6

struct tf_excess tf_excess_new(const struct tf_profile *profile)
{
    return (struct tf_excess){profile, tf_new_times(profile), tf_new_times(profile),
                              tf_new_times(profile)};
}

void tf_excess_free(struct tf_excess *excess)
{
    free(excess->own);
    free(excess->variance);
    free(excess->within);
}

static bool passes_on(const struct tf_profile *profile, const struct tf_profile_path *path)
{
    const struct tf_profile_function *function = &profile->functions.at[path->function];
    return function->activity == TF_ACTIVITY_MPI ||
           (path->parent != TF_NONE &&
            (function->class_ == TF_CLASS_OPENMP || tf_has_other_owner(profile, path->function)));
}

void tf_excess_add(struct tf_excess *excess, const struct tf_profile_thread *tree,
                   const double *times, const double *variances)
{
    struct beneath {
        double own, variance, within;
    } *sums = tf_allocate(tree->paths.count, sizeof *sums);
    for (size_t i = tree->paths.count; i-- > 0;) {
        const struct tf_profile_path *path = &tree->paths.at[i];
        if (path->function == TF_NONE)
            continue;
        struct beneath sum = {sums[i].own + times[i],
                              sums[i].variance + (variances ? variances[i] : 0),
                              sums[i].within + times[i]};
        if (!passes_on(excess->profile, path)) {
            excess->own[path->function] += sum.own;
            excess->variance[path->function] += sum.variance;
            excess->within[path->function] += path->flags & TF_PATH_RECURSIVE ? 0 : sum.within;
            sum.own = sum.variance = 0;
        }
        if (path->parent == TF_NONE)
            continue;
        sums[path->parent].own += sum.own;
        sums[path->parent].variance += sum.variance;
        sums[path->parent].within += sum.within;
    }
    free(sums);
}

void tf_excess_add_work(struct tf_excess *excess, const struct tf_profile_rank *rank, double weight)
{
    const struct tf_profile *profile = excess->profile;
    if (!rank->threads.count)
        return;
    const struct tf_profile_thread *thread = rank->threads.at;
    double period = fmax(LEAST_PERIOD_NS, profile->summary ? profile->summary->sample_period : 0);
    double *times = tf_allocate(thread->paths.count, sizeof *times);
    double *variances = tf_allocate(thread->paths.count, sizeof *variances);
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        if (profile->functions.at[path->function].activity == TF_ACTIVITY_MPI)
            continue;
        times[i] = weight * (double)path->exclusive;
        variances[i] = path->flags & TF_NODE_SAMPLED ? weight * times[i] * period : 0;
    }
    tf_excess_add(excess, thread, times, variances);
    tf_add_times_before_init(excess->own, rank, -weight);
    free(times);
    free(variances);
}

static bool is_work(const struct tf_profile *profile, uint32_t function)
{
    return profile->functions.at[function].activity != TF_ACTIVITY_MPI &&
           !tf_has_other_owner(profile, function);
}

static unsigned find_heavy(const struct tf_excess *excess, double total,
                           struct tf_blamed suspects[TF_MOST_SUSPECTS])
{
    unsigned count = 0;
    for (uint32_t function = 0; function < excess->profile->functions.count; function++) {
        double time = excess->own[function];
        if (time < fmax(OWN_SHARE * total, DOUBT * sqrt(excess->variance[function])) ||
            !is_work(excess->profile, function))
            continue;
        unsigned place = count;
        count += count < TF_MOST_SUSPECTS;
        for (; place > 0 && suspects[place - 1].time < time; place--)
            if (place < TF_MOST_SUSPECTS)
                suspects[place] = suspects[place - 1];
        if (place < TF_MOST_SUSPECTS)
            suspects[place] = (struct tf_blamed){function, time, false};
    }
    return count;
}

static struct tf_blamed find_caller(const struct tf_excess *excess, double total)
{
    const struct tf_profile_function *functions = excess->profile->functions.at;
    uint32_t best = TF_NONE;
    for (uint32_t i = 0; i < excess->profile->functions.count; i++)
        if (excess->within[i] >= SHARE_WITHIN * total &&
            (best == TF_NONE || functions[i].inclusive < functions[best].inclusive))
            best = i;
    return (struct tf_blamed){best, best == TF_NONE ? total : fmin(total, excess->within[best]),
                              true};
}

unsigned tf_find_suspects(const struct tf_excess *excess, double total,
                          struct tf_blamed suspects[TF_MOST_SUSPECTS])
{
    unsigned count = find_heavy(excess, total, suspects);
    double sum = 0, variance = 0;
    for (unsigned i = 0; i < count; i++) {
        sum += suspects[i].time;
        variance += excess->variance[suspects[i].function];
    }
    /* The total is measured. So they have all of it, unless they clearly have less. */
    if (sum + DOUBT * sqrt(variance) >= total)
        for (unsigned i = 0; i < count; i++)
            suspects[i].time *= total / sum;
    if (count)
        return count;
    suspects[0] = find_caller(excess, total);
    return 1;
}
