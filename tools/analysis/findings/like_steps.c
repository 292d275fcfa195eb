#include "analysis/findings/like_steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* By how much a function must slow down if the rank's other functions do not. */
#define FACTOR_ALONE 1.5
/* If there are none to compare it to. Another program on the same core can do nearly as much. */
#define FACTOR_UNCOMPARED 1.85
/* If it goes on for TF_LASTING_NS. */
#define FACTOR_LASTING 1.2
#define FACTOR_NEW 30
/* A count or a time that changes by less, for each tick of the clock, has stayed the same. */
#define SAME 1.5
#define SAME_THREADS 1.25

#define LEAST_CALLS 5    /* for a mean */
#define LEAST_TICKS 16   /* for a clock */
#define TICKS_IN_BLOCK 2 /* at least */
#define SAMPLED_IN_BLOCK_NS 20e6
#define LEAST_COVERED 0.8 /* of the time, in which a clock must run and be listed */
#define LEAST_GOING_ON 0.8
#define LEAST_OF_GROWTH 0.35
#define LEAST_OTHERS 0.1     /* of the work, for other functions to compare it to */
#define MOST_UNSAMPLED 0.6   /* of the work before, to know what it was */
#define ONE_CALLER 0.7       /* of a shared function's growth */
#define LEAST_OF_CALLER 0.02 /* of its time, for another caller to compare that one to */
#define BURST_PATHS 6
#define BURST_SHARE 0.15

struct comparison {
    const struct tf_rank_series *series;
    const struct tf_function_series *row, *clock;
    struct tf_series_segment range;
    const double *progress;
    struct tf_rise rise;
    struct tf_levels ticks;
};

static const struct tf_profile_function *function_of(const struct tf_rank_series *series,
                                                     const struct tf_function_series *row)
{
    return &series->profile->functions.at[row->function];
}

static struct tf_series_segment trimmed(const double *values, struct tf_series_segment range)
{
    while (range.first < range.end && values[range.first] <= 0)
        range.first++;
    while (range.first < range.end && values[range.end - 1] <= 0)
        range.end--;
    return range;
}

static double listed_share(const struct tf_rank_series *series,
                           const struct tf_function_series *row, struct tf_series_segment range)
{
    double listed = 0;
    for (size_t i = range.first; i < range.end; i++)
        listed += tf_is_listed(series, row, i) ? series->lengths[i] : 0;
    return listed / fmax(1, tf_sum_over(series->lengths, range));
}

static const double *ticks_of(const struct tf_rank_series *series,
                              const struct tf_function_series *row)
{
    return function_of(series, row)->sampled ? row->time : row->calls;
}

static bool can_be_clock(const struct tf_rank_series *series, const struct tf_function_series *row,
                         struct tf_series_segment range)
{
    const double *ticks = ticks_of(series, row);
    return !tf_polls(function_of(series, row)) && tf_sum_over(ticks, range) >= LEAST_TICKS &&
           tf_sum_over(series->lengths, trimmed(ticks, range)) >=
               LEAST_COVERED * tf_sum_over(series->lengths, range) &&
           listed_share(series, row, range) >= (1 + LEAST_COVERED) / 2;
}

/* Of those that tick about as evenly, the slowest is the nearest to a step. */
static const struct tf_function_series *parallel_clock(const struct tf_rank_series *series,
                                                       struct tf_series_segment range)
{
    const struct tf_function_series *best = NULL;
    double most = 0;
    TF_EACH (row, series->functions) {
        if (!tf_is_parallel_call(function_of(series, row)) || !can_be_clock(series, row, range))
            continue;
        double ticking = 0;
        for (size_t i = range.first; i < range.end; i++)
            ticking += row->calls[i] > 0;
        double score = log(ticking) - log(tf_sum_over(row->calls, range)) / 16;
        if (!best || score > most) {
            best = row;
            most = score;
        }
    }
    return best;
}

static const struct tf_function_series *heaviest_other_clock(const struct comparison *of)
{
    const struct tf_function_series *best = NULL;
    TF_EACH (row, of->series->functions)
        if (row != of->row && can_be_clock(of->series, row, of->range) &&
            (!best || tf_sum_over(row->time, of->range) > tf_sum_over(best->time, of->range)))
            best = row;
    return best;
}

static struct tf_levels sums_of(const struct comparison *of, const double *values)
{
    return (struct tf_levels){tf_sum_over(values, of->rise.low),
                              tf_sum_over(values, of->rise.high)};
}

static struct tf_levels divide(struct tf_levels a, struct tf_levels b)
{
    return (struct tf_levels){b.low > 0 ? a.low / b.low : 0, b.high > 0 ? a.high / b.high : 0};
}

static struct tf_levels per_tick(const struct comparison *of, const double *values)
{
    return divide(sums_of(of, values), of->ticks);
}

static int by_value(const void *left, const void *right)
{
    TF_ORDER_BY(*(const double *)left, *(const double *)right);
    return 0;
}

/* So many paths run in an interval that holds all the parts of a step. */
static double usual_paths(const struct tf_rank_series *series, struct tf_series_segment segment)
{
    size_t count = segment.end - segment.first;
    double *sorted = memcpy(tf_allocate(count, sizeof *sorted), series->paths + segment.first,
                            count * sizeof *sorted);
    tf_sort(sorted, count, sizeof *sorted, by_value);
    double usual = count ? sorted[(count - 1) * 4 / 5] : 0;
    free(sorted);
    return usual;
}

/* Between two phases a program ends one thing and sets up another, on paths of their own. */
static bool has_burst_at_edge(const struct comparison *of)
{
    const struct tf_rank_series *series = of->series;
    size_t edge = of->rise.edge, reach = 2 + (of->range.end - of->range.first) / 32;
    double usual = usual_paths(series, (struct tf_series_segment){of->range.first, edge});
    double most = usual_paths(series, of->rise.high);
    for (size_t i = MAX(edge, of->range.first + reach) - reach;
         i < MIN(edge + reach, of->range.end); i++)
        most = fmax(most, series->paths[i]);
    return most >= usual + fmax(BURST_PATHS, BURST_SHARE * usual);
}

/* Whether a count has changed against the clock's by more than chance. */
static bool has_changed(const struct comparison *of, const struct tf_function_series *row, int sign)
{
    if (listed_share(of->series, row, of->rise.low) < LEAST_COVERED ||
        listed_share(of->series, row, of->rise.high) < LEAST_COVERED)
        return false;
    struct tf_levels calls = sums_of(of, row->calls);
    double more = (sign > 0 ? calls.high : calls.low) - LEAST_CALLS;
    double fewer = (sign > 0 ? calls.low : calls.high) + 1;
    double scale = of->ticks.high / of->ticks.low;
    return more > SAME * fewer * (sign > 0 ? scale : 1 / scale);
}

/* The mean number of threads that are in any function. */
static double threads_at_work(const struct tf_rank_series *series, struct tf_series_segment segment)
{
    double time = 0;
    TF_EACH (row, series->functions) {
        bool is_useful = function_of(series, row)->activity == TF_ACTIVITY_USEFUL;
        for (size_t i = segment.first; i < segment.end; i++)
            time += row->time[i] / (is_useful ? series->kept[i] : 1);
    }
    return time / fmax(1, tf_sum_over(series->lengths, segment));
}

/* A function is a clock only while the same threads call it. */
static bool threads_change(const struct comparison *of)
{
    double low = threads_at_work(of->series, of->rise.low);
    double high = threads_at_work(of->series, of->rise.high);
    return !tf_is_parallel_call(function_of(of->series, of->clock)) &&
           fmax(low, high) > SAME_THREADS * fmax(1, fmin(low, high));
}

static double added_in_all(const struct comparison *of, const double *values)
{
    return tf_sum_over(values, of->rise.all) -
           per_tick(of, values).low * tf_sum_over(of->progress, of->rise.all);
}

/* Steady growth is highest in few steps, which have few samples. This is over more of them. */
static double later_per_tick(const struct comparison *of, const double *values)
{
    struct tf_series_segment later = {MIN(of->rise.edge, of->rise.high.first), of->rise.high.end};
    return tf_sum_over(values, later) / tf_sum_over(of->progress, later);
}

/* What became of the work in a step. Times are for each tick. */
struct work {
    double before;       /* all of it */
    double going_on;     /* the part of that which later steps have too */
    double added;        /* by those functions that grew */
    double added_in_all; /* by all functions together, over the whole slowdown */
    double most_added;   /* by one */
    double others;       /* the part of `before` in other functions */
    double others_calm;  /* and the part of that which did not slow down along with ours */
};

static bool compare_work(const struct comparison *of, double factor, struct work *work)
{
    const struct tf_rank_series *series = of->series;
    *work = (struct work){0};
    TF_EACH (row, series->functions) {
        const struct tf_profile_function *function = function_of(series, row);
        bool fewer = has_changed(of, row, -1), more = has_changed(of, row, 1);
        if (tf_is_parallel_call(function) && (fewer || more))
            return false;
        if (function->activity != TF_ACTIVITY_USEFUL && row != of->row)
            continue;
        struct tf_levels time = per_tick(of, row->time);
        work->before += time.low;
        /* A function that is its own clock may just do the same work in fewer calls. */
        if (!fewer && !(more && of->clock == of->row))
            work->going_on += fmin(time.low, SAME * later_per_tick(of, row->time));
        work->added += fmax(0, time.high - time.low);
        work->added_in_all += added_in_all(of, row->time);
        work->most_added = fmax(work->most_added, time.high - time.low);
        if (row == of->row)
            continue;
        work->others += time.low;
        work->others_calm += time.high <= fmax(sqrt(factor), 1.1) * time.low ? time.low : 0;
    }
    return work->going_on >= LEAST_GOING_ON * work->before;
}

/* How many threads share the function's time. */
static double threads_in(const struct tf_rank_series *series, uint32_t function)
{
    double all = 0, most = 0;
    TF_EACH (thread, series->rank->threads) {
        double time = 0;
        TF_EACH (path, thread->paths)
            time += thread->counts && path->function == function ? (double)path->inclusive : 0;
        all += time;
        most = fmax(most, time);
    }
    return most > 0 ? all / most : 1;
}

/* Growth that begins with the first step has raised the low level already. This is by how much, if
 * each step adds the same. */
static double growth_before_low(const struct comparison *of, struct tf_levels time)
{
    if (of->rise.all.first > of->range.first)
        return 0;
    double ticks = tf_sum_over(of->progress, of->range);
    double slope = (time.high - time.low) / (ticks - (of->ticks.low + of->ticks.high) / 2);
    return fmin(slope * of->ticks.low / 2, time.low * 2 / 3) * ticks;
}

/* The calls of a throttled function are timed for a moment now and then. */
static void blame_throttled_callee(const struct comparison *of, struct tf_slowdown *slowdown)
{
    const struct tf_rank_series *series = of->series;
    const struct tf_series_segment before = {0, of->rise.edge};
    const struct tf_series_segment after = {of->rise.edge, of->rise.all.end};
    double most = 0;
    TF_EACH (row, series->throttled) {
        struct tf_levels calls = {tf_sum_over(row->calls, before), tf_sum_over(row->calls, after)};
        struct tf_levels time = {tf_sum_over(row->time, before), tf_sum_over(row->time, after)};
        if (tf_main_caller(series->profile, series->rank, row->function) != slowdown->function)
            continue;
        slowdown->calls_throttled = true;
        if (calls.low < LEAST_CALLS || calls.high < LEAST_CALLS)
            continue;
        struct tf_levels per_call = divide(time, calls);
        double factor = per_call.high / per_call.low;
        double added = (factor - 1) * (double)function_of(series, row)->inclusive;
        if (factor >= fmax(FACTOR_ALONE, sqrt(slowdown->factor)) && added > most) {
            most = added;
            slowdown->callee = row->function;
            slowdown->per_call = per_call;
        }
    }
}

static uint32_t caller_with_the_growth(const struct comparison *of)
{
    double all = 0, most = 0, *time = tf_allocate(of->range.end, sizeof *time);
    uint32_t caller = TF_NONE, callers = 0;
    TF_EACH (pair, of->series->callers->pairs) {
        if (pair->function != of->row->function)
            continue;
        for (size_t i = of->range.first; i < of->range.end; i++)
            time[i] = pair->time[i] * of->series->kept[i];
        double added = added_in_all(of, time);
        all += fmax(0, added);
        callers += tf_sum_over(time, of->rise.high) >=
                   LEAST_OF_CALLER * tf_sum_over(of->row->time, of->rise.high);
        if (added > most) {
            most = added;
            caller = pair->caller;
        }
    }
    free(time);
    return callers > 1 && most >= ONE_CALLER * fmax(all, added_in_all(of, of->row->time)) ? caller
                                                                                          : TF_NONE;
}

static void describe(const struct comparison *of, struct tf_slowdown *slowdown)
{
    const struct tf_rank_series *series = of->series;
    const struct tf_profile_interval *intervals = series->rank->intervals.at;
    struct tf_levels calls = sums_of(of, of->row->calls);
    slowdown->rank = (uint32_t)(series->rank - series->profile->ranks.at);
    slowdown->function = of->row->function;
    slowdown->clock = of->clock->function;
    slowdown->callee = TF_NONE;
    slowdown->caller = caller_with_the_growth(of);
    slowdown->from = intervals[of->rise.all.first].all.start;
    slowdown->to = fmin(intervals[of->rise.all.end - 1].all.end, (double)series->profile->part.to);
    slowdown->is_steady = of->rise.is_steady;
    slowdown->to_the_end = of->rise.all.end + 3 >= series->running.end;
    slowdown->ticks = tf_sum_over(of->clock->calls, of->range);
    if (calls.low >= TICKS_IN_BLOCK && calls.high >= TICKS_IN_BLOCK) {
        slowdown->calls = divide(calls, of->ticks);
        slowdown->per_call = divide(sums_of(of, of->row->time), calls);
    }
    blame_throttled_callee(of, slowdown);
}

static bool judge(const struct comparison *of, struct tf_slowdown *slowdown)
{
    const struct tf_rank_series *series = of->series;
    struct tf_levels time = per_tick(of, of->row->time);
    double factor = time.high < FACTOR_NEW * time.low || sums_of(of, of->row->calls).low > 0
                        ? time.high / fmax(time.low, 1e-9)
                        : INFINITY;
    struct work work;
    if (!compare_work(of, factor, &work) || has_burst_at_edge(of) || threads_change(of) ||
        time.high - time.low < fmax(work.most_added, LEAST_OF_GROWTH * work.added))
        return false;
    if (function_of(series, of->row)->sampled &&
        per_tick(of, series->unsampled).low > MOST_UNSAMPLED * work.before)
        return false;
    bool compared = work.others >= LEAST_OTHERS * work.before;
    bool alone = compared && work.others_calm >= work.others / 2;
    bool lasts = tf_sum_over(series->lengths, of->rise.all) >= TF_LASTING_NS;
    bool is_useful = function_of(series, of->row)->activity == TF_ACTIVITY_USEFUL;
    double least_factor = lasts ? FACTOR_LASTING : alone ? FACTOR_ALONE : FACTOR_UNCOMPARED;
    /* Against a clock that is no count, all else may as well have got faster, and a function
     * that is new may be a new phase. */
    if (function_of(series, of->clock)->sampled)
        least_factor = alone && !isinf(factor) ? FACTOR_UNCOMPARED : INFINITY;
    if (!(factor > least_factor) || (!lasts && (!is_useful || (compared && !alone))))
        return false;
    double threads = threads_in(series, of->row->function);
    *slowdown = (struct tf_slowdown){
        .whole_rank = compared && !alone,
        .factor = factor,
        .per_tick = time,
        .loss = fmin(added_in_all(of, of->row->time) / threads, added_in_all(of, series->lengths))};
    slowdown->loss = fmin(slowdown->loss, work.added_in_all / threads);
    describe(of, slowdown);
    /* If the rank's other work is blocked, all its wait for a CPU may have been in this function.
     */
    double doubt =
        (1 - series->rank->machine.runnable_useful) * fmax(0, added_in_all(of, series->queued));
    bool matters = slowdown->loss - doubt >= tf_least_loss(series->profile, series->rank);
    slowdown->loss += growth_before_low(of, time) / threads;
    return matters;
}

static bool search_by_clock(struct comparison of, const struct tf_function_series *clock,
                            struct tf_slowdown *slowdown)
{
    const struct tf_rank_series *series = of.series;
    if (!clock)
        return false;
    const double *ticks = ticks_of(series, clock);
    of.clock = clock;
    of.range = trimmed(ticks, of.range);
    /* The intervals at its ends hold other things too. */
    if (of.range.end - of.range.first < 3)
        return false;
    of.range.first++, of.range.end--;
    double *progress = tf_allocate(series->rank->intervals.count, sizeof *progress), rate = 0;
    for (size_t i = of.range.first - 1; i < of.range.end; i++) {
        if (tf_is_listed(series, clock, i))
            rate = ticks[i] / fmax(1, series->lengths[i]);
        progress[i] = rate * series->lengths[i];
    }
    of.progress = progress;
    struct tf_paced_series paced = {series->lengths, of.row->time, progress,
                                    function_of(series, clock)->sampled ? SAMPLED_IN_BLOCK_NS
                                                                        : TICKS_IN_BLOCK - 0.01};
    bool found = tf_find_rise(&paced, of.range, &of.rise);
    if (found) {
        of.ticks = sums_of(&of, progress);
        found = of.ticks.low > 0 && of.ticks.high > 0 && judge(&of, slowdown);
    }
    free(progress);
    return found;
}

static bool search_range(const struct tf_rank_series *series, const struct tf_function_series *row,
                         struct tf_series_segment range, struct tf_slowdown *slowdown)
{
    struct comparison of = {.series = series, .row = row, .range = range};
    const struct tf_function_series *clock = parallel_clock(series, range);
    if (clock)
        return search_by_clock(of, clock, slowdown);
    return (!function_of(series, row)->sampled && can_be_clock(series, row, range) &&
            search_by_clock(of, row, slowdown)) ||
           search_by_clock(of, heaviest_other_clock(&of), slowdown);
}

bool tf_find_slowdown(const struct tf_rank_series *series, enum tf_activity activity,
                      struct tf_slowdown *worst)
{
    double least_loss = tf_least_loss(series->profile, series->rank);
    *worst = (struct tf_slowdown){0};
    TF_EACH (row, series->functions) {
        if (function_of(series, row)->activity != activity ||
            tf_sum_over(row->time, series->running) < least_loss)
            continue;
        /* First over the time in which the function runs, then over all, in case it is new. */
        struct tf_series_segment range = trimmed(row->time, series->running);
        struct tf_slowdown slowdown;
        if ((search_range(series, row, range, &slowdown) ||
             (range.first > series->running.first + 1 &&
              search_range(series, row, series->running, &slowdown))) &&
            slowdown.loss > worst->loss)
            *worst = slowdown;
    }
    return worst->loss > 0;
}
