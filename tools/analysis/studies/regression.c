#include "analysis/studies/regression.h"

#include <math.h>

#include "analysis/efficiency.h"
#include "analysis/findings/findings.h"
#include "analysis/studies/runs.h"

/* A machine's speed wanders with its clock, its memory and its other users: by this much over one
 * second. Over longer times it averages out, as the square root. */
#define WANDER_NS 80e6
/* A wait for a CPU shows that other jobs are there, which also take caches and memory bandwidth.
 * That may cost as much again, up to this share of the time. */
#define SHARED_MACHINE 0.08
/* When one thread has no CPU, the others wait for it. So the waits add up, unless they overlap: in
 * a large job all but so many are taken to. */
#define MOST_SEPARATE_WAITS 8
/* Of the run: a smaller function is judged only as a part of that. */
#define FUNCTION_MATTERS 0.05
/* Functions differ in how they feel that, and in where their code and data happen to lie. */
#define FUNCTION_NOISE 0.03
/* The wait for a CPU is not spread quite evenly over the functions. */
#define UNEVEN_WAIT 0.1

struct range {
    double least, most;
};

/* What a run would have taken with CPUs of its own. */
struct quiet_run {
    struct range time;
    struct range useful_share; /* of the useful time that was measured */
    double wait;               /* for a CPU: the longest of any rank */
    double tracing;            /* what that cost */
};

static struct quiet_run take_off_waits(const struct tf_profile *profile)
{
    double elapsed = tf_longest_rank_time(profile), all_waits = 0, shortest_wait = elapsed;
    double own_work = 0, useful = 0;
    struct range useful_on_cpu = {0};
    struct quiet_run run = {0};
    TF_EACH (rank, profile->ranks) {
        struct tf_rank_time spent = tf_time_of_rank(rank);
        /* Only the main thread's wait is recorded. The workers are taken to fare the same. */
        double wait = tf_rated_run_queue_wait(rank);
        double work = spent.main[TF_ACTIVITY_USEFUL];
        double idle = tf_cpu_time_of(&spent).elapsed - work;
        all_waits += wait * (1 + rank->workers);
        shortest_wait = fmin(shortest_wait, wait);
        run.wait = fmax(run.wait, wait);
        own_work = fmax(own_work, work - wait);
        /* A rank that yields in MPI does most of its waiting there, and one that spins does not. */
        useful += work;
        useful_on_cpu.least += fmax(0, work - wait);
        useful_on_cpu.most += fmax(0, work - fmax(0, wait - idle));
    }
    run.time.most = elapsed - shortest_wait;
    run.time.least = fmax(own_work, elapsed - fmin(all_waits, MOST_SEPARATE_WAITS * run.wait));
    run.useful_share =
        useful > 0 ? (struct range){useful_on_cpu.least / useful, useful_on_cpu.most / useful}
                   : (struct range){1, 1};
    double overhead = profile->summary ? profile->summary->overhead.running : 0;
    run.tracing = run.time.most * overhead / (1 + overhead);
    return run;
}

static bool exceeds(const struct tf_growth *growth, double limit)
{
    return growth->after - growth->before > fmax(limit * growth->before, growth->noise);
}

/* The noise that the whole run and each function have alike. */
static double common_noise(const struct quiet_run quiet[2], const struct tf_growth *growth)
{
    double shared = fmin(SHARED_MACHINE, quiet[1].wait / fmax(quiet[1].time.most, 1));
    return fmax(TF_NOTICEABLE_NS, WANDER_NS * sqrt(growth->before / 1e9)) + shared * growth->after +
           fmax(0, quiet[1].tracing - quiet[0].tracing);
}

static struct tf_growth growth_of(const struct tf_function_row *row,
                                  const struct quiet_run quiet[2])
{
    struct range share = quiet[1].useful_share;
    struct tf_growth growth = {.function = row->name,
                               .before = row->runs[0].time * quiet[0].useful_share.most,
                               .after = row->runs[1].time * share.most,
                               .estimated = row->runs[0].estimated || row->runs[1].estimated};
    double uneven = 0;
    for (unsigned run = 0; run < 2; run++)
        uneven += UNEVEN_WAIT * row->runs[run].time * (1 - quiet[run].useful_share.most);
    growth.noise = common_noise(quiet, &growth) + row->runs[1].time * (share.most - share.least) +
                   uneven + FUNCTION_NOISE * growth.before +
                   hypot(row->runs[0].error, row->runs[1].error);
    return growth;
}

static int by_growth(const void *left, const void *right)
{
    const struct tf_growth *a = left, *b = right;
    TF_ORDER_BY(b->after - b->before, a->after - a->before);
    return 0;
}

struct tf_regressions tf_judge_regression(struct tf_profile *const runs[2], double limit)
{
    struct quiet_run quiet[2] = {take_off_waits(runs[0]), take_off_waits(runs[1])};
    struct tf_regressions verdict = {
        .run = {.before = quiet[0].time.most, .after = quiet[1].time.most}};
    verdict.run.noise =
        common_noise(quiet, &verdict.run) + quiet[1].time.most - quiet[1].time.least;
    verdict.run.regressed = exceeds(&verdict.run, limit);

    tf_function_rows rows = tf_functions_side_by_side(runs, 2);
    double all_work = 0; /* its growth */
    TF_EACH (row, rows) {
        struct tf_growth growth = growth_of(row, quiet);
        all_work += row->activity == TF_ACTIVITY_USEFUL ? growth.after - growth.before : 0;
    }
    /* What neither the run nor the work as a whole has gained was only moved. */
    double gained = fmin(all_work, verdict.run.after - verdict.run.before);
    TF_EACH (row, rows) {
        struct tf_growth growth = growth_of(row, quiet);
        growth.regressed = row->activity == TF_ACTIVITY_USEFUL && exceeds(&growth, limit) &&
                           growth.after >= FUNCTION_MATTERS * verdict.run.after &&
                           gained >= (growth.after - growth.before) / 2;
        if (growth.regressed)
            *TF_APPEND(verdict.functions) = growth;
    }
    tf_sort(verdict.functions.at, verdict.functions.count, sizeof *verdict.functions.at, by_growth);
    tf_function_rows_free(&rows);
    return verdict;
}

struct tf_phrase tf_why_incomparable(struct tf_profile *const runs[2])
{
    for (unsigned run = 0; run < 2; run++)
        if (tf_why_incomplete(runs[run]))
            return tf_phrase("the %s is not complete: %s", run ? "second" : "first",
                             tf_why_incomplete(runs[run]));
    for (unsigned run = 0; run < 2; run++)
        if (tf_longest_rank_time(runs[run]) <= 0)
            return tf_phrase("the %s has no time to compare", run ? "second" : "first");
    if (runs[0]->ranks.count != runs[1]->ranks.count)
        return tf_phrase("they have %zu and %zu ranks", runs[0]->ranks.count, runs[1]->ranks.count);
    if (!runs[0]->summary != !runs[1]->summary)
        return tf_phrase("the %s has no profile, only the calls in its timeline",
                         runs[0]->summary ? "second" : "first");
    return tf_phrase("%s", "");
}
