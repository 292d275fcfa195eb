#include "monitor/estimates/estimator.h"

#include <sys/param.h>

/* With fewer samples than this, their scatter says nothing. */
#define FEWEST_SAMPLES 8
#define FEWEST_WINDOWS 4

double tf_square_root(double value)
{
    double root = 1;
    if (!(value > 0))
        return 0;
    while (root * root < value)
        root *= 16;
    for (unsigned i = 0; i < 10; i++)
        root = (root + value / root) / 2;
    return root;
}

void tf_estimator_add(struct tf_estimator *estimator, const struct tf_activity_seen *activity,
                      bool in_window)
{
    struct tf_activity_seen *sum = in_window ? &estimator->window : &estimator->gaps;
    sum->calls += activity->calls;
    sum->sampled_calls += activity->sampled_calls;
    sum->seen_ns += activity->seen_ns;
    sum->cpu_ns += activity->cpu_ns;
    sum->all_calls += activity->all_calls;
    sum->guess += activity->guess;
    estimator->cpu_ns += activity->cpu_ns;
    estimator->sampled_cpu_ns += activity->sampled_cpu_ns;
}

static void add_to_ratio(struct tf_ratio *ratio, double x, double step_y, double scale)
{
    double step_x = x - ratio->last_x;
    ratio->x += x;
    ratio->last_x = x;
    ratio->xx += scale * step_x * step_x;
    ratio->xy += scale * step_x * step_y;
}

void tf_estimator_end_window(struct tf_estimator *estimator, double weight,
                             struct tf_counter_cost cost)
{
    struct tf_activity_seen window = estimator->window;
    estimator->window = (struct tf_activity_seen){0};
    estimator->counted += window.calls;
    estimator->all_weighted += (1 + weight) * window.calls;
    estimator->sampled_weighted += (1 + weight) * window.sampled_calls;
    if (weight <= 0 || window.cpu_ns <= 0)
        return;

    /* Without the counters, the program would have got further in this time. */
    double own_ns = MAX(window.cpu_ns - cost.ns * window.all_calls, window.cpu_ns / 8);
    double scaled = weight * window.cpu_ns / own_ns, y = scaled * window.calls;
    estimator->y_bias += y * cost.error_ns * window.all_calls / own_ns;

    /* Half the square of a difference is a variance. The gap's own scatter adds 1 / weight. */
    double step = y - estimator->last_y, scale = estimator->windows ? (1 + 1 / weight) / 2 : 0;
    estimator->y += y;
    estimator->last_y = y;
    estimator->yy += scale * step * step;
    add_to_ratio(&estimator->by_cpu, weight * window.cpu_ns, step, scale);
    add_to_ratio(&estimator->by_samples, scaled * window.seen_ns, step, scale);
    estimator->seen_in_windows_ns += window.seen_ns;
    estimator->windows++;
    estimator->busy_windows += window.calls > 0;
}

struct figure {
    double value, error;
};

static struct figure by_ratio(const struct tf_estimator *estimator, const struct tf_ratio *ratio,
                              double gaps_x)
{
    double slope = estimator->y / ratio->x, scale = gaps_x / ratio->x, calls = slope * gaps_x;
    double variance =
        scale * scale * (estimator->yy - 2 * slope * ratio->xy + slope * slope * ratio->xx);
    /* One window more or less, since a few may agree by chance. */
    double one = calls / estimator->busy_windows;
    return (struct figure){calls, 2 * tf_square_root(MAX(variance, 0) + one * one) +
                                      scale * estimator->y_bias};
}

static struct figure calls_in_gaps(const struct tf_estimator *estimator, struct tf_prior prior)
{
    const struct tf_activity_seen *gaps = &estimator->gaps;
    if (!estimator->busy_windows) {
        /* If windows have had their chance, only samples can still speak for calls. */
        bool tried = estimator->windows >= FEWEST_WINDOWS;
        double calls =
            tried ? MIN(gaps->guess, gaps->seen_ns / MAX(prior.mean_ns, 1)) : gaps->guess;
        return (struct figure){calls, tried ? MAX(calls, gaps->guess / estimator->windows) : calls};
    }
    struct figure best = by_ratio(estimator, &estimator->by_cpu, gaps->cpu_ns);
    if (estimator->by_samples.x > 0 && gaps->seen_ns > 0 &&
        estimator->seen_in_windows_ns >= FEWEST_SAMPLES * prior.period_ns) {
        struct figure other = by_ratio(estimator, &estimator->by_samples, gaps->seen_ns);
        if (other.error * best.value < best.error * other.value)
            best = other;
    }
    return best;
}

static double sampled_share(const struct tf_estimator *estimator)
{
    double all = estimator->all_weighted + estimator->window.calls;
    if (all > 0)
        return (estimator->sampled_weighted + estimator->window.sampled_calls) / all;
    return estimator->cpu_ns > 0 ? estimator->sampled_cpu_ns / estimator->cpu_ns : 0;
}

/* Fills in the time on the CPU. */
static void estimate_running(const struct tf_estimator *estimator, struct tf_prior prior,
                             struct tf_estimate *result)
{
    const struct tf_sampled_time *sampled = &estimator->running;
    double share = sampled_share(estimator), by_probes = result->calls * prior.mean_ns;
    double scatter = 2 * tf_square_root(sampled->variance + prior.period_ns * prior.period_ns);
    double rest;
    if (prior.may_be_inlined && share * by_probes > 2 * sampled->ns + scatter) {
        rest = by_probes - sampled->ns;
        result->error_ns = by_probes;
    } else if (share > 0 && sampled->ns >= FEWEST_SAMPLES * prior.period_ns) {
        result->ns = result->sampled_ns = sampled->ns / share;
        result->own_ns = sampled->own_ns / share;
        /* What was not sampled may have been half as fast again, or half as slow. */
        result->error_ns = scatter / share + (result->ns - sampled->ns) / 2;
        return;
    } else {
        double unsampled = (1 - share) * by_probes;
        rest = unsampled + (sampled->ns > 0 ? 0 : MIN(share * by_probes, prior.period_ns / 2));
        result->error_ns = unsampled + (share > 0 ? scatter : 0);
    }
    result->ns = sampled->ns + rest;
    result->sampled_ns = sampled->ns;
    result->own_ns = sampled->own_ns + rest * prior.own_share;
}

struct tf_estimate tf_estimator_result(const struct tf_estimator *estimator, struct tf_prior prior)
{
    struct figure gaps = calls_in_gaps(estimator, prior);
    struct tf_estimate result = {.calls = estimator->counted + estimator->window.calls + gaps.value,
                                 .calls_error = gaps.error};
    estimate_running(estimator, prior, &result);
    result.ns += estimator->blocked.ns;
    result.sampled_ns += estimator->blocked.ns;
    result.own_ns += estimator->blocked.own_ns;
    result.error_ns =
        tf_square_root(result.error_ns * result.error_ns + 4 * estimator->blocked.variance) +
        estimator->unsure_ns;
    return result;
}
