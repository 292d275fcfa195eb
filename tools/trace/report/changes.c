/* Changes over time. A function has slowed down if it takes more time for the same progress of the
 * program. Progress shows in call rates: its own, or if it is just called more often, those of the
 * rank's other functions. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "trace/report/detectors.h"
#include "trace/report/stretch.h"

#define LEAST_CALLS 5   /* on each side, for a rate to mean anything */
#define LEAST_LOSS 0.08 /* of the slow stretch */
/* By how much a function must slow down: against the rank's other functions; with nothing to
 * compare it to, where a neighbour on the same core can do nearly as much; and if it lasts. */
#define FACTOR_ALONE 1.5
#define FACTOR_UNCOMPARED 1.85
#define FACTOR_LASTING 1.2
#define MOST_SLOWDOWNS 2
#define EFFICIENCY_STEPS 48U

/* One function on one rank, by interval. */
struct track {
    uint32_t function;
    double *time, *calls;
};

struct rank_series {
    const struct tf_profile *profile;
    const struct tf_profile_rank *rank;
    double *lengths, *starved;
    struct tf_stretch running; /* after MPI_Init and before MPI_Finalize */
    TF_LIST(struct track) tracks;
};

/* Sums over the stretch that stands out, and over the rest. */
struct sides {
    double in, out;
};

struct slowdown {
    uint32_t rank, function, throttled_callee;
    double from, to;
    bool to_the_end, whole_rank;
    double factor, loss; /* the factor is infinite for a function that is new */
    struct sides per_call, share, starved;
};

typedef TF_LIST(struct slowdown) slowdown_list;

/* An interval lists only its heaviest functions. What a function's total has beyond its listed
 * shares lies in the other intervals, where it was light. */
static void spread_unlisted(const struct rank_series *series, struct track *track, double time,
                            double calls)
{
    double length = 0;
    for (size_t i = 0; i < series->rank->intervals.count; i++) {
        time -= track->time[i];
        calls -= track->calls[i];
    }
    for (size_t i = series->running.first; i < series->running.end; i++)
        length += track->time[i] > 0 ? 0 : series->lengths[i];
    for (size_t i = series->running.first; i < series->running.end; i++) {
        if (track->time[i] > 0 || time <= 0 || calls < LEAST_CALLS ||
            series->rank->intervals.at[i].shares.count < series->rank->share_limit)
            continue;
        track->time[i] = time * series->lengths[i] / length;
        track->calls[i] = calls * series->lengths[i] / length;
    }
}

static void complete_tracks(struct rank_series *series, const struct tf_map *tracks)
{
    struct sum {
        double time, calls;
    } *totals = tf_allocate(series->tracks.count, sizeof *totals);
    TF_EACH (thread, series->rank->threads)
        TF_EACH (path, thread->paths) {
            uint32_t track = tf_map_get(tracks, path->function);
            if (track != TF_NONE && thread->counts) {
                totals[track].time += (double)path->exclusive;
                totals[track].calls += (double)path->calls;
            }
        }
    for (size_t i = 0; i < series->tracks.count && series->rank->share_limit; i++)
        spread_unlisted(series, &series->tracks.at[i], totals[i].time, totals[i].calls);
    free(totals);
}

static struct rank_series gather(const struct tf_profile *profile,
                                 const struct tf_profile_rank *rank)
{
    size_t count = rank->intervals.count;
    struct rank_series series = {.profile = profile,
                                 .rank = rank,
                                 .lengths = tf_allocate(count, sizeof(double)),
                                 .starved = tf_allocate(count, sizeof(double)),
                                 .running = {0, count}};
    struct tf_map tracks = {0};
    for (size_t i = 0; i < count; i++) {
        const struct tf_profile_interval *interval = &rank->intervals.at[i];
        series.lengths[i] = interval->end - interval->start;
        series.starved[i] = interval->starved;
        TF_EACH (share, interval->shares) {
            const struct tf_profile_function *function = &profile->functions.at[share->function];
            if (function->is_setup && !strstr(function->name, "Finalize"))
                series.running.first = i + 1;
            else if (function->is_setup && i < series.running.end)
                series.running.end = i;
            uint32_t index = tf_map_get(&tracks, share->function);
            if (index >= series.tracks.count) {
                tf_map_put(&tracks, share->function, index = (uint32_t)series.tracks.count);
                double *both = tf_allocate(2 * count, sizeof *both);
                *TF_APPEND(series.tracks) = (struct track){share->function, both, both + count};
            }
            series.tracks.at[index].time[i] += share->exclusive;
            series.tracks.at[index].calls[i] += function->sampled ? 0 : share->calls;
        }
    }
    complete_tracks(&series, &tracks);
    tf_map_free(&tracks);
    return series;
}

static struct sides split(const double *values, struct tf_stretch range, struct tf_stretch stretch)
{
    struct sides sides = {0};
    for (size_t i = range.first; i < range.end; i++)
        *(i >= stretch.first && i < stretch.end ? &sides.in : &sides.out) += values[i];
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

/* How the rank's other functions fared in the stretch. */
struct others {
    double pace;     /* the median change of their call rates; infinite if there are none */
    double time;     /* theirs outside the stretch */
    double useful;   /* the useful part of it */
    double slowdown; /* of their useful calls */
};

static struct others compare_others(const struct rank_series *series, const struct track *track,
                                    struct tf_stretch range, struct tf_stretch stretch)
{
    struct others others = {0};
    struct sides length = split(series->lengths, range, stretch);
    TF_LIST(double) paces = {0};
    double taken = 0, expected = 0;
    TF_EACH (other, series->tracks) {
        struct sides calls = split(other->calls, range, stretch);
        if (other == track || series->profile->functions.at[other->function].throttled ||
            calls.in < LEAST_CALLS || calls.out < LEAST_CALLS)
            continue;
        struct sides time = split(other->time, range, stretch), rate = divide(calls, length);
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

/* A function that was unpatched has no time of its own any more: its caller has it. */
static uint32_t throttled_callee(const struct rank_series *series, uint32_t caller)
{
    const struct tf_profile_function *functions = series->profile->functions.at;
    uint32_t heaviest = TF_NONE;
    TF_EACH (thread, series->rank->threads)
        TF_EACH (path, thread->paths)
            if (path->parent != TF_NONE && functions[path->function].throttled &&
                thread->paths.at[path->parent].function == caller &&
                (heaviest == TF_NONE ||
                 functions[path->function].inclusive > functions[heaviest].inclusive))
                heaviest = path->function;
    return heaviest;
}

static bool judge(const struct rank_series *series, const struct track *track,
                  struct tf_stretch range, struct tf_stretch stretch, struct slowdown *slowdown)
{
    struct sides length = split(series->lengths, range, stretch);
    struct sides time = split(track->time, range, stretch);
    struct sides calls = split(track->calls, range, stretch);
    struct sides share = divide(time, length), rate = divide(calls, length);
    struct sides starved = divide(split(series->starved, range, stretch), length);
    struct others others = compare_others(series, track, range, stretch);
    bool counted = calls.in >= LEAST_CALLS && calls.out >= LEAST_CALLS;
    bool sampled = series->profile->functions.at[track->function].sampled;

    double pace = counted ? rate.in / rate.out : INFINITY;
    /* If little of what ran before goes on, this is another phase of the program. */
    if (share.in > share.out && (sampled || others.time + time.out >= length.out / 2))
        pace = fmin(pace, others.pace);
    /* Throttling moves time between a function and its caller, but never slows the program. */
    uint32_t callee = throttled_callee(series, track->function);
    bool throttled = series->profile->functions.at[track->function].throttled;
    if (isinf(pace) || (callee != TF_NONE && pace * FACTOR_LASTING > 1) ||
        (throttled && others.pace * FACTOR_LASTING > 1))
        return false;
    double factor = share.out > 0 ? share.in / (share.out * pace) : INFINITY;
    double loss = (share.in - share.out * pace) * length.in / (1 + series->rank->workers);
    bool compared = others.useful >= fmax(TF_NOTICEABLE_NS, 0.05 * length.out);
    bool alone = compared && factor >= FACTOR_ALONE * fmax(1, others.slowdown);
    double fed = fmin(1, fmax(0, 1 - starved.in) / fmax(0.01, 1 - starved.out));
    bool stands_out = length.in >= TF_LASTING_NS
                          ? factor >= FACTOR_LASTING
                          : factor * fed >= (alone ? FACTOR_ALONE : FACTOR_UNCOMPARED);
    const struct tf_profile_interval *intervals = series->rank->intervals.at;
    *slowdown = (struct slowdown){
        .rank = (uint32_t)(series->rank - series->profile->ranks.at),
        .function = track->function,
        .throttled_callee = callee,
        .from = intervals[stretch.first].start,
        .to = intervals[stretch.end - 1].end,
        .to_the_end = stretch.end + 2 >= range.end,
        .whole_rank = compared && others.slowdown >= fmax(FACTOR_LASTING, sqrt(factor)),
        .factor = factor > FACTOR_ALONE * 10 && calls.out < calls.in / 10 ? INFINITY : factor,
        .loss = loss,
        .per_call = counted ? divide(time, calls) : (struct sides){0},
        .share = share,
        .starved = starved};
    return stands_out && loss >= fmax(TF_NOTICEABLE_NS, LEAST_LOSS * length.in);
}

static bool search_range(const struct rank_series *series, const struct track *track,
                         struct tf_stretch range, struct slowdown *slowdown)
{
    struct tf_stretch stretch;
    return (tf_find_stretch(series->lengths, track->time, range, 1, &stretch) &&
            judge(series, track, range, stretch, slowdown)) ||
           (tf_find_stretch(series->lengths, track->calls, range, -1, &stretch) &&
            judge(series, track, range, stretch, slowdown));
}

/* First over the time in which the function runs, then over all, in case it is new. */
static bool search_track(const struct rank_series *series, const struct track *track,
                         struct slowdown *slowdown)
{
    struct tf_stretch range = series->running;
    bool heavy = false;
    for (size_t i = range.first; i < range.end; i++)
        heavy |= track->time[i] >= LEAST_LOSS * series->lengths[i];
    if (!heavy || series->profile->functions.at[track->function].activity != TF_ACTIVITY_USEFUL)
        return false;
    while (track->time[range.first] <= 0)
        range.first++;
    while (track->time[range.end - 1] <= 0)
        range.end--;
    return search_range(series, track, (struct tf_stretch){range.first + 1, range.end - 1},
                        slowdown) ||
           (range.first > series->running.first + 1 &&
            search_range(series, track, series->running, slowdown));
}

static void search_rank(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                        slowdown_list *slowdowns)
{
    struct rank_series series = gather(profile, rank);
    struct slowdown worst = {0}, slowdown;
    TF_EACH (track, series.tracks)
        if (search_track(&series, track, &slowdown) && slowdown.loss > worst.loss)
            worst = slowdown;
    if (worst.loss > 0)
        *TF_APPEND(*slowdowns) = worst;
    TF_EACH (track, series.tracks)
        free(track->time);
    free(series.tracks.at);
    free(series.lengths);
    free(series.starved);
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
                        100 * share->out / cpus, 100 * share->in / cpus);
    struct tf_phrase why = {""};
    if (slowdown->starved.in > slowdown->starved.out + 0.1)
        why = tf_phrase(" The rank waited for a CPU %.0f %% of that time.",
                        100 * slowdown->starved.in);
    else if (slowdown->whole_rank)
        why = tf_phrase(" The rank's other functions slowed down too.");
    return tf_format("%s, which cost about %s.%s", how.text, tf_time(slowdown->loss).text,
                     why.text);
}

static bool is_same_event(const struct tf_profile *profile, const struct slowdown *a,
                          const struct slowdown *b)
{
    return a->function == b->function && fabs(a->from - b->from) < 0.1 * (double)profile->duration;
}

/* Reports the first of `slowdowns` together with those like it on other ranks, and removes them. */
static void report_worst(struct tf_findings *found, const struct tf_profile *profile,
                         slowdown_list *slowdowns)
{
    struct slowdown worst = slowdowns->at[0];
    size_t left = 0, ranks = 0, on_its_host = 0;
    TF_EACH (slowdown, *slowdowns) {
        if (!is_same_event(profile, &worst, slowdown)) {
            slowdowns->at[left++] = *slowdown;
            continue;
        }
        ranks++;
        on_its_host += profile->ranks.at[slowdown->rank].node == profile->ranks.at[worst.rank].node;
    }
    slowdowns->count = left;
    struct tf_phrase company = {""}, until = {""}, callee = {""};
    if (ranks > 1)
        company = ranks == profile->ranks.count
                      ? tf_phrase(", as on all %zu ranks", ranks)
                      : tf_phrase(", as on %s%s", tf_plural(ranks - 1, "other rank").text,
                                  on_its_host == ranks ? " of that host" : "");
    if (worst.throttled_callee != TF_NONE)
        callee = tf_phrase(", with the throttled %s that it calls,",
                           tf_function_phrase(profile, worst.throttled_callee).text);
    if (!worst.to_the_end)
        until = tf_phrase(" to %s", tf_time(worst.to).text);
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_SLOWDOWN);
    finding->rank = worst.rank;
    finding->function = worst.function;
    finding->from = worst.from;
    finding->to = worst.to;
    finding->loss = worst.loss;
    finding->headline =
        tf_format("Slowdown from %s%s, %s: %s%s %s%s.", tf_time(worst.from).text, until.text,
                  tf_rank_phrase(profile, worst.rank).text,
                  tf_function_phrase(profile, worst.function).text, callee.text,
                  isfinite(worst.factor) ? tf_phrase("takes %.1fx as long", worst.factor).text
                                         : "becomes heavy",
                  company.text);
    finding->detail = explain(profile, &worst);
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
    double step = (double)profile->duration / EFFICIENCY_STEPS;
    for (unsigned i = 0; i < EFFICIENCY_STEPS; i++) {
        lengths[i] = step;
        useful[i] = step * tf_rate_between(profile, i * step, (i + 1) * step).parallel;
    }
    struct tf_stretch range = {1, EFFICIENCY_STEPS - 1}, stretch;
    if (!tf_find_stretch(lengths, useful, range, -1, &stretch))
        return;
    struct sides length = split(lengths, range, stretch);
    struct sides efficiency = divide(split(useful, range, stretch), length);
    if (length.in < TF_LASTING_NS || efficiency.in * FACTOR_LASTING > efficiency.out)
        return;
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_EFFICIENCY_DROP);
    finding->from = (double)stretch.first * step;
    finding->to = (double)stretch.end * step;
    finding->loss = length.in * (1 - efficiency.in / efficiency.out);
    struct tf_efficiency during = tf_rate_between(profile, finding->from, finding->to);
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

void tf_find_changes(struct tf_findings *found, const struct tf_profile *profile)
{
    slowdown_list slowdowns = {0};
    TF_EACH (rank, profile->ranks)
        search_rank(profile, rank, &slowdowns);
    tf_sort(slowdowns.at, slowdowns.count, sizeof *slowdowns.at, by_loss);
    if (slowdowns.count == 0 && (double)profile->duration >= TF_LASTING_NS)
        find_efficiency_drop(found, profile);
    for (unsigned i = 0; i < MOST_SLOWDOWNS && slowdowns.count; i++)
        report_worst(found, profile, &slowdowns);
    free(slowdowns.at);
}
