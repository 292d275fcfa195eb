#include "monitor/estimates/estimates.h"

#include <sys/param.h>

#include "base/clock.h"
#include "monitor/estimates/look.h"
#include "monitor/estimates/schedule.h"
#include "monitor/estimates/tracked.h"
#include "monitor/stacks/blocked.h"
#include "monitor/stacks/ring.h"
#include "patch/patch.h"
#include "process/warnings.h"
#include "record/counters.h"

/* Shares of the budget: for windows, for counting during stalls, for looks, and for samples. */
#define WINDOW_SHARE 0.3
#define STALL_SHARE 0.04
#define LOOK_SHARE 0.08
#define SAMPLE_SHARE 0.13

/* A thread that sleeps so often that its ring costs this share is not sampled. */
#define SWITCHING_SHARE 0.25

/* They shrink to what the rest of tracing leaves, but no further than to this part. */
#define LEAST_PART 0.4

/* Looks and samples spend their credit, and repay their debt, over this time. */
#define HORIZON_NS 1e9

/* What it costs the monitor thread to follow a sample's stack. */
#define FOLLOWING_NS 1.5e3

/* A counter takes about as long as two multiplications, of which real programs hide a little. */
#define COUNTER_MULTIPLICATIONS 1.9
#define UNHIDDEN_SHARE 0.8

/* Setting up samples may sleep, so it waits until the first throttling has had time to settle. */
#define SETTLING_NS 1.5e7

static struct tf_schedule schedule;
static struct tf_allowance for_stalls, for_looks, for_samples;
static double budget, recorded_call_ns, counter_ns;
static uint64_t origin_ns;

/* Times count from `origin_ns`. */
static bool watching, counting, in_window, follows_stall, has_stepped;
static double first_step, last_step, next_look;
static double waited; /* the part of the time that was not the program's, and earns no credit */
static unsigned rings;
static double running_rings; /* how many of their threads are on a CPU, smoothed */
static uint64_t suspended_ns;

static struct tf_window_plan plan;
static double window_from, window_due; /* when it began, and when it is to begin or end */
static double window_cost, window_switching;

static uint64_t cpu_after_step;  /* of the monitor thread */
static double waking_cost = 1e4; /* the median of what it spends between two steps */
static double step_period;       /* smoothed */
static double look_cost;         /* smoothed */
static double sample_cost;       /* 0 if there are no samples, below 0 until that has been tried */
static double period;            /* of the samples */
static double program_cost;

static double elapsed(void)
{
    return (double)(tf_monotonic_ns() - origin_ns);
}

void tf_estimates_follow_usage(uint64_t waited_ns, double all_cost_ns)
{
    waited = (double)waited_ns;
    double own = schedule.allowance.spent + for_stalls.spent + for_looks.spent + for_samples.spent;
    double left = budget - MAX(all_cost_ns - own, 0) / (MAX(elapsed() - waited, 0) + TF_ADVANCE_NS);
    double whole = left / (WINDOW_SHARE + STALL_SHARE + LOOK_SHARE + SAMPLE_SHARE);
    whole = MIN(MAX(whole, LEAST_PART * budget), budget);
    schedule.allowance.share = WINDOW_SHARE * whole;
    for_stalls.share = STALL_SHARE * whole;
    for_looks.share = LOOK_SHARE * whole;
    for_samples.share = SAMPLE_SHARE * whole;
}

/* Of a chain in which each waits for the one before: three cycles on x86-64. The bounds are for
 * emulators, and for builds without optimisation. */
static double multiplication_ns(void)
{
    const unsigned length = 4096;
    volatile uint64_t number = 3;
    uint64_t least = UINT64_MAX;
    for (unsigned round = 0; round < 3; round++) {
        uint64_t start = tf_monotonic_ns(), product = number;
        for (unsigned i = 0; i < length; i++)
            product *= product;
        number = product;
        uint64_t took = tf_monotonic_ns() - start;
        least = MIN(least, took);
    }
    return MIN(MAX((double)least / length, 0.5), 1.5);
}

void tf_estimates_start(double share, double call_ns)
{
    budget = share;
    recorded_call_ns = call_ns;
    counter_ns = COUNTER_MULTIPLICATIONS * multiplication_ns();
    origin_ns = tf_monotonic_ns();
    schedule = (struct tf_schedule){.random = origin_ns};
    tf_estimates_follow_usage(0, 0);
    sample_cost = -1;
    period = 1e6;
    tf_blocked_init();
}

/* Returns what it cost the monitor thread. */
static double set_counting(bool on)
{
    if (on == counting)
        return 0;
    uint64_t start = tf_thread_cpu_ns();
    counting = tf_patch_count(on);
    return (double)(tf_thread_cpu_ns() - start);
}

static double look_period(double now)
{
    double usual = MIN(MAX(now / 500, 4e6), 1e7);
    return MAX(usual, look_cost / tf_allowed_share(&for_looks, now - waited, HORIZON_NS));
}

/* A longer run needs fewer. The period is an odd one, so that no program keeps step with it. */
static void choose_period(double now)
{
    double between_looks = step_period * (rings > 1 ? MIN(2 * running_rings / rings, 1) : 1);
    double least = MAX(MIN(MAX(now / 4000, 5e5), 4e6), between_looks / (TF_RING_SAMPLES / 3.0));
    double allowed =
        MAX(tf_allowed_share(&for_samples, now - waited, HORIZON_NS), for_samples.share / 2);
    period = MAX(least, (sample_cost + running_rings * FOLLOWING_NS) / allowed) *
             (1 + tf_schedule_random(&schedule) / 16);
}

static struct tf_look_result look(double now, bool counted)
{
    struct tf_suspension suspension = tf_patch_suspension();
    double suspended = (double)(suspension.total_ns - MIN(suspended_ns, suspension.total_ns));
    double span = MAX(now - last_step, 1);
    suspended_ns = suspension.total_ns;
    choose_period(now);
    struct tf_look_request request = {counted, MAX(1 - suspended / span, 0),
                                      sample_cost > 0 ? period : 0, MAX(sample_cost, 0),
                                      SWITCHING_SHARE * budget};
    TF_FOR_EACH_TRACKED (function)
        tf_tracked_follow_module(function);
    struct tf_look_result seen = tf_look_at_threads(&request);

    TF_FOR_EACH_TRACKED (function) {
        struct tf_activity_seen *interval = &function->interval;
        bool counts = in_window && counted && function->slot != TF_NO_COUNTER;
        if (!counts)
            interval->calls = interval->sampled_calls = 0;
        double share = tf_tracked_take_unpatched_ns(function, origin_ns + (uint64_t)now) / span;
        share = function->address ? MIN(MAX(share, 0), 1) : 0;
        interval->cpu_ns = share * seen.cpu_ns;
        interval->sampled_cpu_ns =
            function->slot != TF_NO_COUNTER ? share * seen.sampled_cpu_ns : 0;
        interval->waited_ns = share * seen.waited_ns;
        interval->unfinished_ns = share * seen.unfinished_ns;
        interval->all_calls = seen.calls;
        interval->guess = share * function->rate * seen.most_cpu_ns;
        tf_estimator_add(&function->estimator, interval, counts);
        function->top_calls += counts ? function->most_moved : 0;
        function->most_moved = 0;
        *interval = (struct tf_activity_seen){0};
    }
    rings = seen.rings;
    step_period += (span - step_period) * span / (span + 2e8);
    running_rings += (seen.sampled_cpu_ns / span - running_rings) * span / (span + 5e7);
    for_samples.spent += seen.most_samples * request.sample_cost_ns + seen.samples * FOLLOWING_NS;
    program_cost += seen.most_sampling_ns + UNHIDDEN_SHARE * counter_ns * seen.most_calls;
    return seen;
}

static void end_window(double now)
{
    TF_FOR_EACH_TRACKED (function) {
        double weight = plan.idle / MAX(now - window_from, 1);
        tf_estimator_end_window(&function->estimator, function->switched ? 0 : weight, counter_ns);
        if (function->stored->by_rule
                ? function->top_calls >= TF_TELLING_CALLS
                : function->top_calls * recorded_call_ns > budget * (now - window_from))
            function->busy_at = (double)tf_monotonic_ns();
        function->top_calls = 0;
    }
    tf_schedule_pay(&schedule, now - window_from, window_cost, window_switching);
    window_cost = window_switching = 0;
    in_window = false;
}

static void plan_window(double now)
{
    plan = tf_schedule_next(&schedule, now - waited);
    window_due = now + plan.gap;
}

static void begin_window(double now)
{
    TF_FOR_EACH_TRACKED (function)
        function->switched = false;
    in_window = true;
    window_from = now;
    window_due = now + plan.length;
}

static void rest(double now)
{
    if (in_window)
        end_window(now);
    set_counting(false);
    tf_look_stop();
    watching = follows_stall = false;
}

/* Accounts for the time since the last one. */
static void step(bool wanted)
{
    has_stepped = true;
    uint64_t start_cpu = tf_thread_cpu_ns();
    /* Readings of the profile lie between steps too, and may be far more costly. */
    waking_cost *= MIN((double)(start_cpu - cpu_after_step), 5e4) > waking_cost ? 1.05 : 0.95;
    double now = elapsed(), switching = 0;
    if (!watching) {
        last_step = window_due = now;
        first_step = first_step > 0 ? first_step : now;
        plan = (struct tf_window_plan){0, 1e6, 0};
        watching = true;
    }

    /* A window is counted from before its first look until after its last. */
    bool counted = counting, is_due = now >= window_due, opens = is_due && !in_window;
    if (opens)
        switching += set_counting(true);
    struct tf_look_result seen = look(now, counted);
    last_step = now;
    *(in_window || !follows_stall ? &window_cost : &for_stalls.spent) +=
        UNHIDDEN_SHARE * counter_ns * seen.most_calls;
    if (!wanted && !seen.has_suspect) {
        rest(now);
        return;
    }

    bool closes = is_due && in_window;
    if (closes) {
        end_window(now);
        plan_window(now);
    }
    if (opens || (closes && plan.gap <= 0))
        begin_window(elapsed());
    follows_stall = seen.needs_counting && tf_credit(&for_stalls, now - waited) > 0;
    switching += set_counting(in_window || follows_stall);

    cpu_after_step = tf_thread_cpu_ns();
    double cost = (double)(cpu_after_step - start_cpu);
    cost = MAX(cost - seen.samples * FOLLOWING_NS, switching) + waking_cost;
    if (opens || (closes && !in_window)) {
        window_switching += cost;
    } else {
        for_stalls.spent += switching;
        /* The throttle pays for those that it asks for. */
        for_looks.spent += now >= next_look ? cost - switching : 0;
        look_cost += (cost - switching - look_cost) / 8;
    }
    double pause = look_period(now);
    if (seen.youngest_stall_ns > 0 && tf_credit(&for_looks, now - waited) > 0)
        pause = MIN(pause, MAX(seen.youngest_stall_ns / 16, 2e6));
    next_look = now + pause * (0.75 + tf_schedule_random(&schedule) / 2);
    if (sample_cost < 0 && closes && now > first_step + SETTLING_NS &&
        (sample_cost = tf_ring_sample_cost()) <= 0)
        tf_warn_in_summary("the time of throttled functions is a rough estimate, and their stalls "
                           "on the CPU were not looked for: that takes x86-64, no seccomp filter, "
                           "and kernel.perf_event_paranoid at 2 or less");
}

/* A look shortly before a window's edge waits for that. But a window that stands for no gap may as
 * well last until a look, as nothing else would pay for waking at its end. */
static double next_step(void)
{
    if (in_window && plan.idle <= 0)
        return next_look;
    return window_due < next_look + (next_look - last_step) / 2 ? window_due : next_look;
}

void tf_estimates_run(bool wanted)
{
    has_stepped = false;
    if (watching ? elapsed() >= next_step() : wanted)
        step(wanted);
}

void tf_estimates_catch_up(void)
{
    if (!has_stepped || !watching)
        step(true);
}

void tf_estimates_finish(void)
{
    if (watching) {
        double now = elapsed();
        look(now, counting);
        rest(now);
    }
}

double tf_estimates_delay(void)
{
    return watching ? MAX(next_step() - elapsed(), 1) : 0;
}

void tf_estimates_publish(void)
{
    TF_FOR_EACH_TRACKED (function)
        tf_tracked_publish(function, period);
}

double tf_estimates_cost(void)
{
    return program_cost;
}

bool tf_estimates_need_quiet(void)
{
    return follows_stall || (in_window && plan.idle > 0);
}
