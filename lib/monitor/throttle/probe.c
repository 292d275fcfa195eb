#include "monitor/throttle/probe.h"

#include <float.h>
#include <sys/param.h>

#define SAMPLE_NS 2e5
#define SHORTEST_PAUSE_NS 2e7
#define LONGEST_PROBE_NS 1e10

static bool running, sampled;
static struct tf_usage start; /* of the latest probe */
static double probed_cost;    /* of its calls */
static double next_time;      /* of the next probe, as tf_usage.time */

bool tf_probe_is_running(void)
{
    return running;
}

void tf_probe_learn(const struct tf_throttle_table *table, struct tf_hot *function, double own_ns,
                    double weight)
{
    double calls = (double)tf_hot_calls(function);
    struct tf_tracked *tracked = function->tracked;
    tracked->rate += (float)(weight * (calls / own_ns - tracked->rate));
    double ticks = (double)(function->now.ticks - function->baseline.ticks);
    double own_ticks = (double)(function->now.own_ticks - function->baseline.own_ticks);
    /* Half of the hooks' time lies between their two readings of the clock. */
    double mean = tf_hot_mean_ns(function) - table->call_ps / 2000.0;
    if (calls > 0) {
        tracked->mean_ns += (float)(weight * (MAX(mean, 1) - tracked->mean_ns));
        tracked->own_share +=
            (float)(weight * (own_ticks / MAX(MAX(ticks, own_ticks), 1) - tracked->own_share));
    }
}

static bool begin(const struct tf_throttle_table *table, const struct tf_usage *usage)
{
    TF_FOR_EACH_HOT (function, table) {
        if (function->state == TF_THROTTLED) {
            tf_hot_set_state(function, TF_PROBED);
            running = true;
        }
    }
    start = *usage;
    sampled = false;
    probed_cost = 0;
    return running;
}

/* The next state of a probed function. A program that works in phases calls it in bursts, so being
 * quiet for a moment proves little: the longer the run, the longer the probe must have lasted. */
static enum tf_hot_state judge(const struct tf_throttle_table *table,
                               const struct tf_throttle_limits *limits,
                               const struct tf_hot *function, const struct tf_usage *usage,
                               double *room)
{
    double age = usage->time - start.time;
    uint64_t calls = tf_hot_calls(function);
    double proof = MIN(usage->time / 16 + 5e7, LONGEST_PROBE_NS);
    bool by_rule = function->stored.by_rule, is_proven = age > proof;
    if (tf_hot_mean_ns(function) >= (by_rule ? limits->below_ns : limits->long_ns))
        return is_proven || calls >= TF_TELLING_CALLS ? TF_PATCHED : TF_PROBED;
    /* Its counter has found it hot too recently for this probe to end otherwise. */
    if (calls < TF_TELLING_CALLS && (double)tf_monotonic_ns() - function->tracked->busy_at < proof)
        return TF_THROTTLED;
    if (by_rule)
        return is_proven || calls >= TF_TELLING_CALLS ? TF_THROTTLED : TF_PROBED;

    /* It must fit twice over, or it would soon be throttled again. */
    double share =
        (double)calls * table->call_ps / 1000 * limits->cost_factor * function->busiest_share / age;
    if (calls >= TF_TELLING_CALLS && 2 * share > *room && share > limits->budget / 100)
        return TF_THROTTLED;
    *room -= 2 * share;
    return is_proven ? TF_PATCHED : TF_PROBED;
}

/* Probes at a fixed pace could fall in step with the program. */
static double jitter(void)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return 0.5 + state / 4294967296.0;
}

/* A probe costs its calls, the exits that find no call after it, and the monitor thread's time. */
static double pause_after(const struct tf_throttle_limits *limits, const struct tf_usage *usage)
{
    double cost = probed_cost * limits->cost_factor + SAMPLE_NS / 2 +
                  2 * (usage->monitor_cpu - start.monitor_cpu);
    double pause = cost / (TF_PROBE_SHARE * tf_probe_budget(limits)) - (usage->time - start.time);
    return MAX(pause, SHORTEST_PAUSE_NS) * jitter();
}

double tf_probe_step(const struct tf_throttle_table *table, const struct tf_throttle_limits *limits,
                     const struct tf_usage *usage, double room)
{
    if (!running && usage->time < next_time)
        return next_time - usage->time;
    if (!running)
        return begin(table, usage) ? SAMPLE_NS : DBL_MAX;

    double age = usage->time - start.time;
    if (usage->cpu - start.cpu < SAMPLE_NS / 4 && age < SHORTEST_PAUSE_NS)
        return MAX(age, SAMPLE_NS);
    running = false;
    TF_FOR_EACH_HOT (function, table) {
        if (function->state != TF_PROBED)
            continue;
        if (!sampled)
            tf_probe_learn(table, function, tf_own_cpu(&start, usage), 0.25);
        enum tf_hot_state state = judge(table, limits, function, usage, &room);
        if (state == TF_THROTTLED)
            probed_cost +=
                (double)tf_hot_calls(function) * function->busiest_share * table->call_ps / 1000;
        if (state != TF_PROBED)
            tf_hot_set_state(function, state);
        running |= function->state == TF_PROBED;
    }
    sampled = true;
    if (running)
        return age;
    next_time = usage->time + pause_after(limits, usage);
    return next_time - usage->time;
}

void tf_probe_postpone(const struct tf_usage *usage)
{
    next_time = MAX(next_time, usage->time + 4 * SHORTEST_PAUSE_NS);
}
