/* Slowdowns. A function has slowed down if it takes more time for the same progress of the
 * program. Progress shows in call rates: the function's own, or, if it is only called more
 * often, those of the rank's other functions. */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/blame.h"
#include "analysis/findings/detector.h"
#include "analysis/findings/rank_series.h"
#include "analysis/series.h"
#include "analysis/windows.h"

#define LEAST_LOSS 0.08 /* of the slow segment */
/* By how much a function must slow down if the rank's other functions do not. */
#define FACTOR_ALONE 1.5
/* If there are none to compare it to. Another program on the same core can do nearly as much. */
#define FACTOR_UNCOMPARED 1.85
/* If it goes on for TF_LASTING_NS. */
#define FACTOR_LASTING 1.2
#define SAMPLING_MARGIN 5 /* times the least loss, since a small one is only a few samples */
#define MOST_SLOWDOWNS 2
#define EFFICIENCY_STEPS 48U
#define LEAST_EFFICIENCY_DROP 0.01

/* Sums over the segment that stands out, and over the rest. */
struct sides {
    double in, out;
};

struct slowdown {
    uint32_t rank, function;
    uint32_t caller; /* the function that was timed, if it calls throttled ones; else TF_NONE */
    double from, to;
    bool to_the_end, whole_rank;
    double factor, loss; /* the factor is infinite for a function that is new */
    struct sides per_call, share, run_queue_wait;
};

typedef TF_ARRAY(struct slowdown) slowdown_list;

static struct sides split(const double *values, struct tf_series_segment range,
                          struct tf_series_segment segment)
{
    struct sides sides = {0};
    for (size_t i = range.first; i < range.end; i++)
        *(i >= segment.first && i < segment.end ? &sides.in : &sides.out) += values[i];
    return sides;
}

static struct sides divide(struct sides a, struct sides b)
{
    return (struct sides){b.in > 0 ? a.in / b.in : 0, b.out > 0 ? a.out / b.out : 0};
}

static int by_value(const void *left, const void *right)
{
    TF_ORDER_BY(*(const double *)left, *(const double *)right);
    return 0;
}

/* How the rank's other functions fared in the segment. */
struct others {
    double pace;     /* the median change of their call rates; infinite if there are none */
    double time;     /* theirs outside the segment */
    double useful;   /* the useful part of it */
    double slowdown; /* of their useful calls */
};

static struct others compare_others(const struct tf_rank_series *series,
                                    const struct tf_function_series *row,
                                    struct tf_series_segment range,
                                    struct tf_series_segment segment)
{
    struct others others = {0};
    struct sides length = split(series->lengths, range, segment);
    TF_ARRAY(double) paces = {0};
    double taken = 0, expected = 0;
    TF_EACH (other, series->functions) {
        struct sides calls = split(other->calls, range, segment);
        if (other == row || series->profile->functions.at[other->function].throttled ||
            calls.in < TF_LEAST_CALLS || calls.out < TF_LEAST_CALLS)
            continue;
        struct sides time = split(other->time, range, segment), rate = divide(calls, length);
        *TF_APPEND(paces) = rate.in / rate.out;
        others.time += time.out;
        if (series->profile->functions.at[other->function].activity == TF_ACTIVITY_USEFUL) {
            others.useful += time.out;
            taken += time.in;
            expected += calls.in * time.out / calls.out;
        }
    }
    tf_sort(paces.at, paces.count, sizeof *paces.at, by_value);
    others.pace = paces.count ? paces.at[paces.count / 2] : INFINITY;
    others.slowdown = expected > 0 ? taken / expected : 1;
    free(paces.at);
    return others;
}

static bool calls_throttled(const struct tf_rank_series *series, uint32_t caller, uint32_t callee)
{
    TF_EACH (thread, series->rank->threads)
        TF_EACH (path, thread->paths)
            if (path->parent != TF_NONE && (callee == TF_NONE || path->function == callee) &&
                series->profile->functions.at[path->function].throttled &&
                thread->paths.at[path->parent].function == caller)
                return true;
    return false;
}

/* A function that was unpatched has no time of its own any more: its caller has it. But it is
 * patched for a moment now and then, and those calls tell whether it is what got slower. */
static void blame_throttled_callee(const struct tf_rank_series *series,
                                   struct tf_series_segment segment, struct slowdown *slowdown)
{
    const struct tf_series_segment all = {0, series->rank->intervals.count};
    double most = 0;
    slowdown->caller = slowdown->function;
    TF_EACH (row, series->functions) {
        const struct tf_profile_function *callee = &series->profile->functions.at[row->function];
        if (!callee->throttled || !calls_throttled(series, slowdown->caller, row->function))
            continue;
        struct sides calls = split(row->calls, all, segment);
        struct sides per_call = divide(split(row->time, all, segment), calls);
        if (calls.in < TF_LEAST_CALLS || calls.out < TF_LEAST_CALLS)
            continue;
        double factor = per_call.in / per_call.out,
               added = (factor - 1) * (double)callee->inclusive;
        if (factor >= fmax(FACTOR_ALONE, sqrt(slowdown->factor)) && added > most) {
            most = added;
            slowdown->function = row->function;
            slowdown->per_call = per_call;
        }
    }
}

static bool judge(const struct tf_rank_series *series, const struct tf_function_series *row,
                  struct tf_series_segment range, struct tf_series_segment segment,
                  struct slowdown *slowdown)
{
    struct sides length = split(series->lengths, range, segment);
    struct sides time = split(row->time, range, segment);
    struct sides calls = split(row->calls, range, segment);
    struct sides share = divide(time, length), rate = divide(calls, length);
    struct sides run_queue_wait = divide(split(series->run_queue_wait, range, segment), length);
    struct others others = compare_others(series, row, range, segment);
    bool counted = calls.in >= TF_LEAST_CALLS && calls.out >= TF_LEAST_CALLS;
    bool sampled = series->profile->functions.at[row->function].sampled;

    double pace = counted ? rate.in / rate.out : INFINITY;
    /* If little of what ran before goes on, this is another phase of the program. */
    if (share.in > share.out && (sampled || others.time + time.out >= length.out / 2))
        pace = fmin(pace, others.pace);
    /* Throttling moves time between a function and its caller, but never slows the program. */
    bool absorbs = calls_throttled(series, row->function, TF_NONE);
    bool throttled = series->profile->functions.at[row->function].throttled;
    if (isinf(pace) || (absorbs && pace * FACTOR_LASTING > 1) ||
        (throttled && others.pace * FACTOR_LASTING > 1))
        return false;
    double factor = share.out > 0 ? share.in / (share.out * pace) : INFINITY;
    double loss = (share.in - share.out * pace) * length.in / (1 + series->rank->workers);
    bool compared = others.useful >= fmax(TF_NOTICEABLE_NS, 0.05 * length.out);
    bool alone = compared && factor >= FACTOR_ALONE * fmax(1, others.slowdown);
    double cpu_share_kept =
        fmin(1, fmax(0, 1 - run_queue_wait.in) / fmax(0.01, 1 - run_queue_wait.out));
    bool stands_out = length.in >= TF_LASTING_NS
                          ? factor >= FACTOR_LASTING
                          : factor * cpu_share_kept >= (alone ? FACTOR_ALONE : FACTOR_UNCOMPARED);
    const struct tf_profile_interval *intervals = series->rank->intervals.at;
    *slowdown = (struct slowdown){
        .rank = (uint32_t)(series->rank - series->profile->ranks.at),
        .function = row->function,
        .caller = TF_NONE,
        .from = intervals[segment.first].all.start,
        .to = fmin(intervals[segment.end - 1].all.end, (double)series->profile->part.to),
        .to_the_end = segment.end + 2 >= range.end,
        .whole_rank = compared && others.slowdown >= fmax(FACTOR_LASTING, sqrt(factor)),
        .factor = factor > FACTOR_ALONE * 10 && calls.out < calls.in / 10 ? INFINITY : factor,
        .loss = fmin(loss, length.in),
        .per_call = counted ? divide(time, calls) : (struct sides){0},
        .share = share,
        .run_queue_wait = run_queue_wait};
    if (absorbs)
        blame_throttled_callee(series, segment, slowdown);
    return stands_out &&
           loss >= fmax((sampled ? SAMPLING_MARGIN : 1) * TF_NOTICEABLE_NS, LEAST_LOSS * length.in);
}

static bool search_range(const struct tf_rank_series *series, const struct tf_function_series *row,
                         struct tf_series_segment range, struct slowdown *slowdown)
{
    struct tf_series_segment segment;
    return (tf_find_step_change(series->lengths, row->time, range, 1, &segment) &&
            judge(series, row, range, segment, slowdown)) ||
           (tf_find_step_change(series->lengths, row->calls, range, -1, &segment) &&
            judge(series, row, range, segment, slowdown));
}

/* First over the time in which the function runs, then over all, in case it is new. */
static bool search_function(const struct tf_rank_series *series,
                            const struct tf_function_series *row, struct slowdown *slowdown)
{
    struct tf_series_segment range = series->running;
    bool heavy = false;
    for (size_t i = range.first; i < range.end; i++)
        heavy |= row->time[i] >= LEAST_LOSS * series->lengths[i];
    if (!heavy || series->profile->functions.at[row->function].activity != TF_ACTIVITY_USEFUL)
        return false;
    while (row->time[range.first] <= 0)
        range.first++;
    while (row->time[range.end - 1] <= 0)
        range.end--;
    return search_range(series, row, (struct tf_series_segment){range.first + 1, range.end - 1},
                        slowdown) ||
           (range.first > series->running.first + 1 &&
            search_range(series, row, series->running, slowdown));
}

static void search_rank(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                        slowdown_list *slowdowns)
{
    struct tf_rank_series series = tf_rank_series_of(profile, rank);
    struct slowdown worst = {0}, slowdown;
    TF_EACH (row, series.functions)
        if (search_function(&series, row, &slowdown) && slowdown.loss > worst.loss)
            worst = slowdown;
    if (worst.loss > 0)
        *TF_APPEND(*slowdowns) = worst;
    tf_rank_series_free(&series);
}

static char *explain(const struct tf_profile *profile, const struct slowdown *slowdown)
{
    const struct sides *per_call = &slowdown->per_call, *share = &slowdown->share;
    double cpus = 1 + profile->ranks.at[slowdown->rank].workers;
    struct tf_phrase how =
        per_call->out > 0 && per_call->in >= sqrt(slowdown->factor) * per_call->out
            ? tf_phrase("A call went from %s to %s", tf_time(per_call->out).text,
                        tf_time(per_call->in).text)
            : tf_phrase("Its share of the rank's time went from %.0f %% to %.0f %%",
                        100 * fmin(1, share->out / cpus), 100 * fmin(1, share->in / cpus));
    struct tf_phrase why = {""};
    if (slowdown->run_queue_wait.in > slowdown->run_queue_wait.out + 0.1)
        why = tf_phrase(" The rank waited for a CPU %.0f %% of that time.",
                        100 * fmin(1, slowdown->run_queue_wait.in));
    else if (slowdown->caller == slowdown->function)
        why = tf_phrase(" That includes the throttled functions that it calls.");
    else if (slowdown->caller != TF_NONE)
        why = tf_phrase(" It was throttled, so only a few calls were timed.");
    else if (slowdown->whole_rank)
        why = tf_phrase(" The rank's other functions slowed down too.");
    return tf_format("%s, which cost about %s.%s", how.text, tf_time(slowdown->loss).text,
                     why.text);
}

static char *describe_factor(const struct tf_profile *profile, const struct slowdown *slowdown)
{
    if (!isfinite(slowdown->factor))
        return tf_copy_text("becomes heavy");
    if (slowdown->caller == TF_NONE || slowdown->caller == slowdown->function)
        return tf_format("takes %.1fx as long", slowdown->factor);
    return tf_format("makes %s take %.1fx as long", tf_function_label(profile, slowdown->caller),
                     slowdown->factor);
}

static bool is_same_event(const struct tf_profile *profile, const struct slowdown *a,
                          const struct slowdown *b)
{
    return a->function == b->function && fabs(a->from - b->from) < 0.1 * tf_time_held(profile);
}

/* Adds a finding for the first of `slowdowns` together with those like it on other ranks, and
 * removes them. */
static void add_worst(struct tf_findings *found, const struct tf_profile *profile,
                      slowdown_list *slowdowns)
{
    struct slowdown worst = slowdowns->at[0];
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_SLOWDOWN);
    size_t left = 0, on_its_host = 0;
    TF_EACH (slowdown, *slowdowns) {
        if (!is_same_event(profile, &worst, slowdown)) {
            slowdowns->at[left++] = *slowdown;
            continue;
        }
        *TF_APPEND(finding->ranks) = slowdown->rank;
        on_its_host += profile->ranks.at[slowdown->rank].node == profile->ranks.at[worst.rank].node;
    }
    slowdowns->count = left;
    size_t ranks = finding->ranks.count;
    struct tf_phrase company = {""}, until = {""};
    if (ranks > 1)
        company = ranks == tf_ranks_present(profile)
                      ? tf_phrase(", as on all %zu ranks", ranks)
                      : tf_phrase(", as on %s%s", tf_plural(ranks - 1, "other rank").text,
                                  on_its_host == ranks ? " of that host" : "");
    if (!worst.to_the_end)
        until = tf_phrase(" to %s", tf_time(worst.to).text);
    finding->function = tf_main_owner(profile, &profile->ranks.at[worst.rank], worst.function);
    bool owned = finding->function != worst.function;
    finding->from = worst.from;
    finding->to = worst.to;
    finding->cost = worst.loss;
    char *factor = describe_factor(profile, &worst);
    finding->headline =
        tf_format("Slowdown from %s%s, %s: %s%s%s %s%s.", tf_time(worst.from).text, until.text,
                  tf_rank_phrase(profile, worst.rank).text,
                  tf_function_label(profile, worst.function), owned ? " in " : "",
                  owned ? tf_function_label(profile, finding->function) : "", factor, company.text);
    finding->detail = explain(profile, &worst);
    free(factor);
}

static int by_loss(const void *left, const void *right)
{
    const struct slowdown *a = left, *b = right;
    TF_ORDER_BY(b->loss, a->loss);
    return 0;
}

/* What no function explains, such as a network that gets slower. Only if it lasts, since anything
 * that disturbs one rank makes the others wait. */
static void find_efficiency_drop(struct tf_findings *found, const struct tf_profile *profile)
{
    double lengths[EFFICIENCY_STEPS], useful[EFFICIENCY_STEPS];
    struct tf_grid grid = tf_grid_of(profile, EFFICIENCY_STEPS);
    for (unsigned i = 0; i < EFFICIENCY_STEPS; i++) {
        lengths[i] = grid.length;
        useful[i] = grid.length *
                    tf_efficiency_between(profile, tf_grid_time(grid, i), tf_grid_time(grid, i + 1))
                        .parallel;
    }
    struct tf_series_segment range = {1, EFFICIENCY_STEPS - 1}, segment;
    if (!tf_find_step_change(lengths, useful, range, -1, &segment))
        return;
    struct sides length = split(lengths, range, segment);
    struct sides efficiency = divide(split(useful, range, segment), length);
    if (length.in < TF_LASTING_NS || efficiency.in * FACTOR_LASTING > efficiency.out ||
        efficiency.out - efficiency.in < LEAST_EFFICIENCY_DROP)
        return;
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_UNEXPLAINED);
    finding->from = tf_grid_time(grid, (unsigned)segment.first);
    finding->to = tf_grid_time(grid, (unsigned)segment.end);
    finding->cost = length.in * (1 - efficiency.in / efficiency.out);
    struct tf_efficiency during = tf_efficiency_between(profile, finding->from, finding->to);
    finding->headline =
        tf_format("Parallel efficiency falls from %.0f %% to %.0f %% between %s and %s.",
                  100 * efficiency.out, 100 * efficiency.in, tf_time(finding->from).text,
                  tf_time(finding->to).text);
    finding->detail = tf_format(
        "No function got slower. MPI load balance is then %.0f %%, communication %.0f %%, OpenMP "
        "%.0f %%.",
        100 * during.mpi_load_balance, 100 * during.mpi_communication,
        100 * during.openmp_parallel);
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    slowdown_list slowdowns = {0};
    TF_EACH (rank, profile->ranks)
        search_rank(profile, rank, &slowdowns);
    tf_sort(slowdowns.at, slowdowns.count, sizeof *slowdowns.at, by_loss);
    if (slowdowns.count == 0 && tf_time_held(profile) >= TF_LASTING_NS)
        find_efficiency_drop(found, profile);
    for (unsigned i = 0; i < MOST_SLOWDOWNS && slowdowns.count; i++)
        add_worst(found, profile, &slowdowns);
    free(slowdowns.at);
}

const struct tf_detector tf_slowdown_detector = {.finish = finish};
