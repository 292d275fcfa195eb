#include "monitor/estimates/estimator.h"

#include <sys/param.h>

/* With fewer samples than this, their scatter says nothing. */
#define FEWEST_SAMPLES 8
#define BLOCK_WINDOWS 4U

/* A call of up to so many times a counter's cost hides nothing of it. */
#define UNHIDDEN 2.6
/* On some CPUs a counter takes so many times the usual cycles. */
#define SLOWEST_COUNTER 1.2

/* A sample lands some instructions late, which moves time between a function and its caller. */
#define SKID 0.05

double tf_square_root(double value)
{
    double root = 1;
    if (!(value > 0))
        return 0;
    while (root * root < value)
        root *= 16;
    while (root * root > 256 * value)
        root /= 16;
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
    sum->sampled_cpu_ns += activity->sampled_cpu_ns;
    sum->all_calls += activity->all_calls;
    sum->guess += activity->guess;
    if (!in_window) {
        estimator->block.gaps_ns += activity->cpu_ns;
        estimator->gap_ns += activity->cpu_ns;
        estimator->sampled_gap_ns += activity->sampled_cpu_ns;
    }
    estimator->cpu_ns += activity->cpu_ns;
    estimator->waited_ns += activity->waited_ns;
    estimator->sampled_cpu_ns += activity->sampled_cpu_ns;
    estimator->unfinished_ns += activity->unfinished_ns;
}

/* The CPU hides a counter behind a function that waits for its own results, and it delays any other
 * by `counter_ns`. Which of the two a function is cannot be seen, but a longer one hides more. */
static double counter_delay_ns(double counter_ns, double calls, double cpu_ns)
{
    double each_ns = cpu_ns / MAX(calls, 1);
    return MIN(counter_ns * MIN(UNHIDDEN * counter_ns / MAX(each_ns, 1), 1), 0.7 * each_ns);
}

static void add_to_ratio(struct tf_ratio *ratio, double x, double step_y, double scale)
{
    double step_x = x - ratio->last_x;
    ratio->x += x;
    ratio->last_x = x;
    ratio->xx += scale * step_x * step_x;
    ratio->xy += scale * step_x * step_y;
}

static double calls_of(struct tf_block block)
{
    return block.x > 0 ? block.gaps_ns * block.y / block.x : 0;
}

static void add_to_block(struct tf_estimator *estimator, double y, double x)
{
    struct tf_block *block = &estimator->block;
    block->y += y;
    block->x += x;
    if (++block->windows < BLOCK_WINDOWS)
        return;
    estimator->by_blocks += calls_of(estimator->last_block);
    estimator->last_block = *block;
    *block = (struct tf_block){0};
}

/* The window tells whose calls were sampled, and the gap before it for how long. */
static void add_sampled_calls(struct tf_estimator *estimator, const struct tf_activity_seen *window)
{
    if (window->cpu_ns <= 0)
        return;
    double rate = window->calls / window->cpu_ns, in_gap = rate * estimator->gap_ns;
    double sampled_rate =
        window->sampled_cpu_ns > 0 ? window->sampled_calls / window->sampled_cpu_ns : rate;
    estimator->all_weighted += window->calls + in_gap;
    estimator->sampled_weighted +=
        window->sampled_calls + MIN(sampled_rate * estimator->sampled_gap_ns, in_gap);
    estimator->gap_ns = estimator->sampled_gap_ns = 0;
}

void tf_estimator_end_window(struct tf_estimator *estimator, double weight, double counter_ns)
{
    struct tf_activity_seen window = estimator->window;
    estimator->window = (struct tf_activity_seen){0};
    estimator->counted += window.calls;
    add_sampled_calls(estimator, &window);
    if (weight <= 0 || window.cpu_ns <= 0)
        return;

    /* Without the counters, the program would have got further in this time. */
    double delay_ns = counter_delay_ns(counter_ns, window.all_calls, window.cpu_ns);
    double own_ns = window.cpu_ns - delay_ns * window.all_calls;
    double y = weight * window.calls * window.cpu_ns / own_ns;
    estimator->y_bias +=
        y * MAX(SLOWEST_COUNTER * counter_ns - delay_ns, delay_ns / 2) * window.all_calls / own_ns;

    /* Half the square of a difference is a variance. The gap's own scatter adds 1 / weight. */
    double step = y - estimator->last_y, scale = estimator->windows > 0 ? (1 + 1 / weight) / 2 : 0;
    estimator->y += y;
    estimator->last_y = y;
    estimator->yy += scale * step * step;
    add_to_ratio(&estimator->by_cpu, weight * window.cpu_ns, step, scale);
    add_to_ratio(&estimator->by_samples, weight * window.seen_ns, step, scale);
    add_to_block(estimator, y, weight * window.cpu_ns);
    estimator->seen_windows += window.seen_ns > 0;
    estimator->windows++;
    estimator->busy_windows += window.calls > 0;
}

struct figure {
    double value, error;
};

/* Of a ratio estimate, relative to its square. */
static double relative_variance(const struct tf_estimator *estimator, const struct tf_ratio *ratio)
{
    double slope = estimator->y / ratio->x;
    double variance = estimator->yy - 2 * slope * ratio->xy + slope * slope * ratio->xx;
    /* Half a window more or less, since a few may agree by chance. */
    double half = 0.5 / estimator->busy_windows;
    return MAX(variance, 0) / (estimator->y * estimator->y) + half * half;
}

/* The latest gaps have few windows of their own, or none. */
static double by_cpu(const struct tf_estimator *estimator)
{
    struct tf_block last = estimator->last_block, open = estimator->block;
    return estimator->by_blocks + calls_of((struct tf_block){last.y + open.y, last.x + open.x,
                                                             last.gaps_ns + open.gaps_ns, 0});
}

/* No window that stands for a gap has had a call. */
static struct figure calls_without_ratio(const struct tf_estimator *estimator,
                                         struct tf_prior prior)
{
    const struct tf_activity_seen *gaps = &estimator->gaps;
    double counted_ns = estimator->cpu_ns - gaps->cpu_ns;
    /* A probe that caught little CPU time may have made any rate of it. */
    double guess = MIN(gaps->guess, gaps->cpu_ns / MAX(prior.mean_ns / 4, 1));
    if (counted_ns < 1)
        return (struct figure){guess, guess};
    double at_mean_rate =
        (estimator->counted + estimator->window.calls) * gaps->cpu_ns / counted_ns;
    double by_samples = MIN(guess, gaps->seen_ns / MAX(prior.mean_ns, 1));
    double calls = estimator->windows > 0 ? by_samples : at_mean_rate;
    /* It may have gone on as before for one gap. */
    double one_gap = guess / (estimator->windows + 1);
    return (struct figure){calls, MAX(MAX(calls, at_mean_rate), one_gap)};
}

static struct figure calls_in_gaps(const struct tf_estimator *estimator, struct tf_prior prior)
{
    const struct tf_activity_seen *gaps = &estimator->gaps;
    if (estimator->busy_windows <= 0)
        return calls_without_ratio(estimator, prior);
    double calls = by_cpu(estimator), variance = relative_variance(estimator, &estimator->by_cpu);
    if (estimator->seen_windows >= FEWEST_SAMPLES) {
        double other = relative_variance(estimator, &estimator->by_samples);
        double share = variance / (variance + other);
        calls += share * (gaps->seen_ns * estimator->y / estimator->by_samples.x - calls);
        /* The two have their windows in common, so together they are no better than the better. */
        variance = MIN(variance, other);
    }
    return (struct figure){
        calls, calls * (2 * tf_square_root(variance) + estimator->y_bias / estimator->y)};
}

static double sampled_share(const struct tf_estimator *estimator)
{
    double all = estimator->all_weighted + estimator->window.calls;
    if (estimator->sampled_cpu_ns <= 0)
        return 0;
    double share = all > 0 ? (estimator->sampled_weighted + estimator->window.sampled_calls) / all
                           : estimator->sampled_cpu_ns / estimator->cpu_ns;
    return share * MAX(1 - estimator->unfinished_ns / estimator->sampled_cpu_ns, 0);
}

/* Fills in the time on the CPU. */
static void estimate_running(const struct tf_estimator *estimator, struct tf_prior prior,
                             struct tf_estimate *result)
{
    const struct tf_sampled_time *sampled = &estimator->running;
    double share = sampled_share(estimator);
    double by_probes = MIN(result->calls * prior.mean_ns, estimator->cpu_ns) *
                       (1 + estimator->waited_ns / MAX(estimator->cpu_ns, 1));
    double scatter = 2 * tf_square_root(sampled->variance + prior.period_ns * prior.period_ns) +
                     SKID * sampled->ns;
    double rest;
    if (prior.may_be_inlined && share * by_probes > 2 * sampled->ns + scatter) {
        rest = by_probes - sampled->ns;
        result->error_ns = by_probes;
    } else if (share > 0 && sampled->ns >= FEWEST_SAMPLES * prior.period_ns) {
        result->ns = result->sampled_ns = sampled->ns / share;
        result->own_ns = sampled->own_ns / share;
        /* What was not sampled may be off by half, and its run-queue wait by all of that again. */
        double waiting = estimator->waited_ns / (estimator->cpu_ns + estimator->waited_ns);
        result->error_ns = scatter / share + (result->ns - sampled->ns) * (0.5 + waiting);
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
    /* The gaps have their share of such calls. */
    double counted = estimator->counted + estimator->window.calls;
    result.calls_error +=
        estimator->unsure_calls * (1 + gaps.value / MAX(MAX(counted, estimator->unsure_calls), 1));
    estimate_running(estimator, prior, &result);
    result.ns += estimator->blocked.ns;
    result.sampled_ns += estimator->blocked.ns;
    result.own_ns += estimator->blocked.own_ns;
    result.error_ns =
        tf_square_root(result.error_ns * result.error_ns + 4 * estimator->blocked.variance) +
        estimator->unsure_ns;
    return result;
}
