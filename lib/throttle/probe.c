#include "throttle/probe.h"

#include "throttle/switch.h"

#define SAMPLE_NS 2e5
#define SHORTEST_PAUSE_NS 2e7
#define FEWEST_CALLS 64U

/* Probes get this much of the budget, or of 2 % if there is none. */
#define PROBE_SHARE 0.15

static bool running, sampled;
static struct tf_usage start;
static double spent, next_time;

bool tf_probe_is_running(void)
{
    return running;
}

void tf_probe_learn(const struct tf_throttle_table *table, struct tf_watched *function,
                    double own_ns, double trust)
{
    double calls = (double)(function->now.calls - function->mark.calls);
    function->rate += (float)(trust * (calls / own_ns - function->rate));
    /* Half of the hooks' time lies between their two readings of the clock. */
    double mean = tf_mean_ns(function) - table->call_ps[TF_CLASS_FUNCTION] / 2000.0;
    if (calls > 0)
        function->mean_ns += (float)(trust * ((mean > 1 ? mean : 1) - function->mean_ns));
}

void tf_probe_estimate(const struct tf_throttle_table *table, double own_ns)
{
    TF_FOR_EACH_WATCHED (function, table) {
        if (function->state != TF_THROTTLED)
            continue;
        function->stored.missed_calls += (uint64_t)(function->rate * own_ns);
        function->stored.missed_ns += (uint64_t)(function->rate * own_ns * function->mean_ns);
    }
}

static bool begin(const struct tf_throttle_table *table, const struct tf_usage *usage)
{
    TF_FOR_EACH_WATCHED (function, table) {
        if (function->state == TF_THROTTLED) {
            tf_switch(function, TF_PROBED);
            running = true;
        }
    }
    start = *usage;
    sampled = false;
    spent = 0;
    return running;
}

static double budget_of(const struct tf_throttle_rules *rules)
{
    return rules->budget > 0 ? rules->budget : 0.02;
}

/* A program that works in phases calls a function in bursts, so being quiet for a moment proves
 * little. The longer the run, the longer it must be. */
static enum tf_watched_state judge(const struct tf_throttle_table *table,
                                   const struct tf_throttle_rules *rules,
                                   const struct tf_watched *function, double age, double run_time)
{
    uint64_t calls = function->now.calls - function->mark.calls;
    double cost = (double)calls * table->call_ps[TF_CLASS_FUNCTION] / 1000;
    bool by_rule = function->stored.by_rule;
    bool is_long = tf_mean_ns(function) >= (by_rule ? rules->below_ns : rules->long_ns);
    if (!is_long && calls >= FEWEST_CALLS && (by_rule || cost > age * budget_of(rules) / 16))
        return TF_THROTTLED;
    if (age > run_time / 16 + 5e7 || (is_long && calls >= FEWEST_CALLS))
        return by_rule && !is_long ? TF_THROTTLED : TF_PATCHED;
    return TF_PROBED;
}

/* Probes at a fixed pace could fall in step with the program. */
static double jitter(void)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return 0.5 + state / 4294967296.0;
}

double tf_probe_step(const struct tf_throttle_table *table, const struct tf_throttle_rules *rules,
                     const struct tf_usage *usage, double spent_ns)
{
    if (!running && usage->time < next_time)
        return next_time - usage->time;
    if (!running) {
        bool first = next_time == 0;
        next_time = usage->time + SHORTEST_PAUSE_NS;
        return !first && begin(table, usage) ? SAMPLE_NS : 1e18;
    }

    spent += spent_ns;
    double age = usage->time - start.time;
    double cost = usage->function_cost - start.function_cost;
    if (age < SAMPLE_NS / 2)
        return SAMPLE_NS;
    running = false;
    TF_FOR_EACH_WATCHED (function, table) {
        if (function->state != TF_PROBED)
            continue;
        if (!sampled)
            tf_probe_learn(table, function,
                           tf_own_time(age, cost + usage->other_cost - start.other_cost), 0.25);
        enum tf_watched_state state = judge(table, rules, function, age, usage->time);
        if (state != TF_PROBED)
            tf_switch(function, state);
        running |= function->state == TF_PROBED;
    }
    sampled = true;
    if (running)
        return age / 2;

    /* Exits stay patched for about as long again as the sample took. */
    double pause = (cost + SAMPLE_NS / 2 + 2 * spent) / (PROBE_SHARE * budget_of(rules)) - age;
    pause = (pause > SHORTEST_PAUSE_NS ? pause : SHORTEST_PAUSE_NS) * jitter();
    next_time = usage->time + pause;
    return pause;
}
