#include "monitor/throttle/throttle.h"

#include <sys/param.h>

#include "monitor/estimates/estimates.h"
#include "monitor/monitor.h"
#include "monitor/throttle/choose.h"
#include "monitor/throttle/probe.h"
#include "process/module.h"
#include "record/selective/detail.h"

/* A burst at the start says little about the run, so the budget for this much time is given in
 * advance. */
#define ADVANCE_NS 4e8
/* After a decision, the next needs an excess as large as the budget for this much time. */
#define SLACK_NS 2e7
/* Throttling aims a little lower than it must, since a program's pace varies. */
#define AIM 0.8
/* Unpatching a function that costs less than this share of the budget is not worth the calls that
 * are lost, unless there are very many such. */
#define NEGLIGIBLE 0.005

/* The four system calls that unpatch a function cost as much as recording this many calls. */
#define CALLS_PER_UNPATCHING 200U

#define MAX_CANDIDATES 1024U
#define SHORTEST_PERIOD_NS 1e6
#define LONGEST_PERIOD_NS 1e8
#define IDLE_PERIOD_NS 1e9 /* only to estimate the overhead */
#define EXITS_PERIOD_NS 5e4

/* What a muted call costs, in eighths of a recorded one. bench/ measures it. */
#define MUTED_EIGHTHS 1U

static struct tf_throttle_table *table;
static struct tf_throttle_limits limits;

/* Between the monitor thread and a thread that changes the rules or finishes. No hook takes it. */
static struct tf_lock lock;
static struct tf_suspension suspension; /* at the latest reading */
static bool was_idle;

static struct tf_usage usage;
static struct tf_usage baseline; /* at the last decision */
static uint64_t monitor_cpu;
static double credit; /* what functions may still cost */
static uint64_t reading_earliest, reading_due;

bool tf_throttle_start(const struct tf_settings *settings, uint64_t call_ps)
{
    table = tf_table_alloc(sizeof *table, TF_NEED_VITAL);
    if (!table)
        return false;
    table->call_ps = (uint32_t)call_ps;
    table->muted_ps = (uint32_t)(call_ps * MUTED_EIGHTHS / 8);
    table->budget_ppm = (uint64_t)(settings->overhead * 1e6);
    tf_image()->sections[TF_SECTION_THROTTLE] = tf_ref_of(table);

    bool shares = settings->sample_period_ns == TF_AUTO_TIME;
    limits.budget = settings->overhead * (shares ? 1 - TF_SAMPLING_SHARE : 1);
    if (limits.budget > 0) {
        /* Calls of this length, nested ten deep, would just use up the budget. */
        double long_ns = 10 * (table->call_ps / 1000.0) / limits.budget;
        limits.long_ns = long_ns < 1e4 ? 1e4 : long_ns > 1e5 ? 1e5 : long_ns;
        credit = limits.budget * ADVANCE_NS;
    }
    limits.calls = settings->throttle_calls;
    limits.below_ns = (double)settings->throttle_below_ns;
    if (!table->call_ps)
        return false;
    tf_usage_init(table, limits.budget > 0 || limits.calls ? limits.calls : UINT64_MAX);
    if (limits.budget > 0 || limits.calls)
        tf_estimates_start(tf_probe_budget(&limits), table->call_ps / 1000.0);
    return true;
}

/* What unpatching cannot remove comes off the budget, but functions always get half of it. */
static double allowance_since(const struct tf_usage *then)
{
    double others = usage.other_cost - then->other_cost + usage.monitor_cpu - then->monitor_cpu;
    double budget = limits.budget * tf_own_time(usage.time - then->time,
                                                usage.function_cost - then->function_cost + others);
    return budget - others > budget / 2 ? budget - others : budget / 2;
}

/* A kept call is written out at the end, which costs more than its hooks did. But no more is
 * written than the buffer holds, so in a long run that is nothing. */
static double cost_factor(void)
{
    const struct tf_header *header = tf_image();
    double calls = (double)(header->bin_count - TF_LOAD(header->bins_used)) * header->bin_size / 4;
    double writing = calls * TF_FLUSH_COST_FACTOR * table->call_ps / 1000;
    bool keeps = TF_LOAD(tf_process.detail) == TF_DETAIL_FULL &&
                 TF_LOAD(tf_detail_caps[TF_CLASS_FUNCTION]) == TF_DETAIL_FULL;
    return keeps && writing > limits.budget * usage.time / 2 ? 1 + TF_FLUSH_COST_FACTOR : 1;
}

static bool may_throttle(const struct tf_hot *function)
{
    return function->state == TF_PATCHED && !TF_LOAD(tf_hot_region(function)->rule);
}

static double busiest_share(void)
{
    double all = usage.all_threads_function_cost - baseline.all_threads_function_cost;
    return all > 0 ? (usage.function_cost - baseline.function_cost) / all : 1;
}

static void throttle(struct tf_hot *function, bool by_rule)
{
    if (!function->tracked && !(function->tracked = tf_tracked_new(&function->stored)))
        return;
    tf_probe_learn(table, function, tf_own_cpu(&baseline, &usage), 1);
    function->busiest_share = (float)busiest_share();
    function->stored.by_rule = by_rule;
    tf_hot_set_state(function, TF_THROTTLED);
    tf_probe_postpone(&usage);
}

static void reset_baselines(void)
{
    baseline = usage;
    TF_FOR_EACH_HOT (function, table)
        if (function->state == TF_PATCHED)
            function->baseline = function->now;
}

static void apply_fixed_rule(void)
{
    TF_FOR_EACH_HOT (function, table)
        if (may_throttle(function) && tf_hot_calls(function) >= limits.calls &&
            tf_hot_mean_ns(function) < limits.below_ns)
            throttle(function, true);
}

/* What the calls of a function since its baseline have cost the busiest thread, roughly. */
static double cost_since_baseline(const struct tf_hot *function)
{
    return (double)tf_hot_calls(function) * busiest_share() * table->call_ps / 1000 *
           limits.cost_factor;
}

/* Probes have their own share. */
static double allowance_of_patched_functions(void)
{
    return allowance_since(&baseline) * (1 - TF_PROBE_SHARE);
}

/* A library's functions have to be unpatched again each time that it is opened. */
static bool repays_unpatching(const struct tf_hot *function)
{
    tf_ref module = TF_LOAD(tf_hot_region(function)->module);
    const struct tf_loaded *loaded = module ? tf_modules_first() : NULL;
    while (loaded && TF_LOAD(loaded->stored) != module)
        loaded = loaded->next;
    uint64_t loads = loaded ? TF_LOAD(loaded->loads) : 0;
    return loads < 2 || function->now.calls >= loads * CALLS_PER_UNPATCHING;
}

static bool is_candidate(const struct tf_hot *function)
{
    return may_throttle(function) && tf_hot_mean_ns(function) < limits.long_ns &&
           repays_unpatching(function);
}

/* True if it throttled something. */
static bool apply_budget(double cost)
{
    double allowance = allowance_of_patched_functions();
    if (credit > 0 || cost < allowance + limits.budget * SLACK_NS)
        return false;

    double negligible_sum = 0, negligible = NEGLIGIBLE * allowance;
    TF_FOR_EACH_HOT (function, table)
        if (is_candidate(function) && cost_since_baseline(function) <= negligible)
            negligible_sum += cost_since_baseline(function);
    if (negligible_sum > allowance / 2)
        negligible = 0;

    static struct tf_candidate candidates[MAX_CANDIDATES];
    size_t count = 0;
    TF_FOR_EACH_HOT (function, table)
        if (count < MAX_CANDIDATES && is_candidate(function) &&
            cost_since_baseline(function) > negligible)
            candidates[count++] = (struct tf_candidate){cost_since_baseline(function),
                                                        tf_hot_mean_ns(function), false, function};
    tf_choose(candidates, count, cost - AIM * allowance);
    for (size_t i = 0; i < count; i++)
        if (candidates[i].chosen)
            throttle(candidates[i].function, false);
    reset_baselines();
    return count > 0;
}

/* The calls of probes are paid for by the pauses between them, and no reason to throttle others. */
static double cost_of_patched_functions(void)
{
    double patched = 0;
    TF_FOR_EACH_HOT (function, table)
        if (function->state == TF_PATCHED || function->state == TF_UNSWITCHABLE)
            patched += cost_since_baseline(function);
    return patched;
}

/* A share of the run so far, so that a new phase costs little before it is seen. */
static double period(void)
{
    double ns = usage.time / 16;
    return ns < SHORTEST_PERIOD_NS  ? SHORTEST_PERIOD_NS
           : ns > LONGEST_PERIOD_NS ? LONGEST_PERIOD_NS
                                    : ns;
}

static double least(double a, double b)
{
    return a < b ? a : b;
}

static void take_reading(void)
{
    struct tf_usage before = usage;
    usage.monitor_cpu = (double)monitor_cpu + tf_estimates_cost();
    table->upkeep_ns = (uint64_t)usage.monitor_cpu;
    tf_estimates_publish();
    tf_usage_update(&usage);
    tf_estimates_follow_usage(table->waited_ns,
                              usage.function_cost + usage.other_cost + usage.monitor_cpu);
    limits.cost_factor = cost_factor();
    uint64_t suspended_before = suspension.total_ns;
    suspension = tf_patch_suspension();
    /* At the detail level off, no call is missed for being throttled. And what selected calls cost
     * is no reason to throttle, unless they are too brief to matter. */
    bool skip = was_idle || tf_detail_is_idle() || suspension.active ||
                (double)(suspension.total_ns - suspended_before) > (usage.time - before.time) / 4;
    was_idle = tf_detail_is_idle();
    if (skip) {
        reset_baselines();
        return;
    }
    credit += allowance_since(&before) -
              (usage.function_cost - before.function_cost) * limits.cost_factor;
}

/* An exit hook that finds no open call is slow, so exits are unpatched soon after their entries.
 * While only those remain that an open call needs, this backs off. */
static double exits_delay(unsigned tried_in_vain)
{
    static double delay = EXITS_PERIOD_NS;
    unsigned count = 0;
    TF_FOR_EACH_HOT (function, table)
        count += TF_LOAD(function->site.exits_remain);
    delay = count > tried_in_vain ? EXITS_PERIOD_NS : least(2 * delay, LONGEST_PERIOD_NS);
    return count ? delay : LONGEST_PERIOD_NS;
}

/* Returns the nanoseconds until the next reading. */
static double decide(void)
{
    if (limits.budget <= 0 && !limits.calls)
        return least(IDLE_PERIOD_NS, usage.time / 2 + 1e7);
    if (suspension.active)
        return period();

    double delay = period();
    unsigned exits_remain = 0;
    TF_FOR_EACH_HOT (function, table)
        exits_remain += !tf_patch_remove_exits(&function->site);

    if (limits.calls)
        apply_fixed_rule();
    double cost = cost_of_patched_functions(), span = usage.time - baseline.time;
    double room = span > 0 ? (AIM * allowance_of_patched_functions() - cost) / span : 0;
    if (limits.budget > 0 && apply_budget(cost))
        delay = least(delay, 4 * SHORTEST_PERIOD_NS);
    if (!tf_estimates_need_quiet() || tf_probe_is_running())
        delay = least(delay, tf_probe_step(table, &limits, &usage, room));

    return least(delay, exits_delay(exits_remain));
}

static bool any_is_throttled(void)
{
    TF_FOR_EACH_HOT (function, table)
        if (function->state == TF_THROTTLED || function->state == TF_PROBED)
            return true;
    return false;
}

static void read_and_decide(void)
{
    monitor_cpu = tf_thread_cpu_ns();
    take_reading();
    double reading_ns = (double)(tf_thread_cpu_ns() - monitor_cpu), delay = decide();
    /* With very many paths, a reading is slow. */
    if (delay > SHORTEST_PERIOD_NS && delay < 100 * reading_ns && !tf_probe_is_running())
        delay = 100 * reading_ns;
    reading_due = tf_monotonic_ns() + (uint64_t)delay;
    reading_earliest = reading_due - (uint64_t)delay / 3;
}

uint64_t tf_throttle_task(void)
{
    if (!tf_lock(&lock, &lock))
        return (uint64_t)LONGEST_PERIOD_NS;
    tf_estimates_run(any_is_throttled() && !tf_detail_is_idle());
    if (tf_estimates_delay() <= 0 || tf_monotonic_ns() >= reading_earliest)
        read_and_decide();
    uint64_t now = tf_monotonic_ns();
    double delay = (double)(reading_due - MIN(now, reading_due)), step = tf_estimates_delay();
    /* Calls go uncounted from the end of an idle time until the next step. */
    uint64_t wakeup = step <= 0 && any_is_throttled() ? TF_OR_AT_WAKEUP : 0;
    tf_unlock(&lock);
    return ((uint64_t)(step > 0 ? least(delay, step) : delay) + 1) | wakeup;
}

void tf_throttle_finish(void)
{
    if (tf_lock(&lock, &lock)) {
        tf_estimates_finish();
        take_reading();
        tf_unlock(&lock);
    }
}

void tf_throttle_release_ruled(void)
{
    int owner = 0;
    if (!table || !tf_lock(&lock, &owner))
        return;
    TF_FOR_EACH_HOT (function, table)
        if ((function->state == TF_THROTTLED || function->state == TF_PROBED) &&
            TF_LOAD(tf_hot_region(function)->rule))
            tf_hot_set_state(function, TF_PATCHED);
    tf_unlock(&lock);
}
