#include "read/profile/rated.h"

#include <math.h>

void tf_rate_thread(const struct tf_profile *profile, struct tf_profile_thread *thread)
{
    double *rated = thread->rated;
    rated[TF_ACTIVITY_USEFUL] = thread->index == 0 ? (double)thread->outside : 0;
    TF_EACH (path, thread->paths) {
        const struct tf_profile_function *function = &profile->functions.at[path->function];
        rated[function->activity] += (double)path->exclusive;
        if (function->is_setup)
            (tf_is_finalize(function) ? thread->after : thread->before)[function->activity] +=
                (double)path->exclusive;
    }
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
        rated[activity] =
            fmax(0, rated[activity] - thread->before[activity] - thread->after[activity]);
}

/* Takes as much of `left` out of `times` as they have, and says how much. */
static double drain(double times[TF_ACTIVITY_N], double left[TF_ACTIVITY_N])
{
    double sum = 0;
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++) {
        double taken = fmin(times[activity], left[activity]);
        times[activity] -= taken;
        left[activity] -= taken;
        sum += taken;
    }
    return sum;
}

/* What is not rated of an activity is the first and the last time in it. */
void tf_rate_intervals(struct tf_profile_rank *rank)
{
    struct tf_profile_span before = {0}, after = {0};
    TF_EACH (thread, rank->threads) {
        if (thread->index != 0 && !thread->is_worker)
            continue;
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++) {
            (thread->index ? before.workers : before.main)[activity] += thread->before[activity];
            (thread->index ? after.workers : after.main)[activity] += thread->after[activity];
        }
    }
    TF_EACH (interval, rank->intervals) {
        struct tf_profile_span *rated = &interval->rated;
        *rated = interval->all;
        rated->start = fmin(rated->end - 1, rated->start + drain(rated->main, before.main));
        drain(rated->workers, before.workers);
    }
    for (size_t i = rank->intervals.count; i-- > 0;) {
        struct tf_profile_span *rated = &rank->intervals.at[i].rated;
        rated->end = fmax(rated->start + 1, rated->end - drain(rated->main, after.main));
        drain(rated->workers, after.workers);
    }
}

double tf_overlap(const struct tf_profile_span *span, double from, double to)
{
    double length = fmin(to, span->end) - fmax(from, span->start);
    return length > 0 ? length / (span->end - span->start) : 0;
}
