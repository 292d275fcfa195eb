/* The schedule and the estimator, on simulated programs whose calls are known. */
#include "monitor/estimates/estimator.h"

#include <sys/param.h>

#include "monitor/estimates/schedule.h"
#include "recorder.h"
#include "suite.h"

#define SEEDS 40U
#define MS 1e6
#define STEP_NS 5e4
#define PERIOD_NS 1.05e6
#define SHARE 0.006
#define SWITCHING_NS 6e4
#define CALL_NS 20.0
#define COUNTER_NS 2.1

/* In each cycle it calls the function, computes, and sleeps. After `until` it only computes. */
struct program {
    double calling, computing, sleeping, until, length;
};

static const struct program programs[] = {
    {1 * MS, 0, 0, 4000 * MS, 4000 * MS},         /* steady */
    {2.4 * MS, 22 * MS, 0, 4000 * MS, 4000 * MS}, /* a tenth of the time */
    {8 * MS, 12 * MS, 0, 4000 * MS, 4000 * MS},   /* in bursts as long as a cycle */
    {8 * MS, 8 * MS, 0, 4000 * MS, 4000 * MS},    /* in step with the usual cycle */
    {1 * MS, 0, 0, 400 * MS, 4000 * MS},          /* only at first */
    {3 * MS, 0, 5 * MS, 4000 * MS, 4000 * MS},    /* between sleeps */
};

struct simulation {
    struct program program;
    uint64_t random;
    double time, progress; /* the program falls behind by what counting costs */
    double to_sample;      /* CPU time */
    bool was_inside;       /* at the latest sample */
    double calls, ns, cost;
    struct tf_estimator estimator;
};

static double modulo(double value, double divisor)
{
    return value - divisor * (double)(uint64_t)(value / divisor);
}

/* Returns the calls. */
static double pass(struct simulation *run, double ns, bool in_window)
{
    const struct program *program = &run->program;
    double calls = 0, end = MIN(run->time + ns, program->length);
    while (run->time < end) {
        double place =
            modulo(run->progress, program->calling + program->computing + program->sleeping);
        double step = MIN(STEP_NS, end - run->time);
        bool inside = place < program->calling && run->progress < program->until;
        double cpu = place < program->calling + program->computing ? step : 0;
        double made = inside ? step / (CALL_NS + (in_window ? 0.5 : 0)) : 0;
        run->time += step;
        run->progress += inside ? made * CALL_NS : step;
        run->calls += made;
        run->ns += made * CALL_NS;
        if ((run->to_sample -= cpu) < 0) {
            run->to_sample += PERIOD_NS;
            run->estimator.running.ns += inside * PERIOD_NS;
            run->estimator.running.variance +=
                (inside != run->was_inside) * PERIOD_NS * PERIOD_NS / 2;
            run->was_inside = inside;
        }
        made = in_window ? made : 0;
        struct tf_activity_seen seen = {.calls = made,
                                        .sampled_calls = made,
                                        .all_calls = made,
                                        .seen_ns = run->was_inside * cpu,
                                        .cpu_ns = cpu,
                                        .sampled_cpu_ns = cpu};
        tf_estimator_add(&run->estimator, &seen, in_window);
        calls += made;
    }
    return calls;
}

static struct tf_estimate simulate(struct simulation *run)
{
    struct tf_schedule schedule = {.allowance.share = SHARE, .random = next_random(&run->random)};
    run->to_sample = PERIOD_NS * tf_schedule_random(&schedule);
    while (run->time < run->program.length) {
        struct tf_window_plan plan = tf_schedule_next(&schedule, run->time);
        pass(run, plan.gap, false);
        /* The monitor thread is late now and then. */
        double length = plan.length + (next_random(&run->random) % 8 ? 0 : 2 * MS);
        double calls = pass(run, length, true);
        tf_estimator_end_window(&run->estimator, plan.idle / length, COUNTER_NS);
        tf_schedule_pay(&schedule, length, COUNTER_NS * calls, plan.gap > 0 ? SWITCHING_NS : 0);
    }
    run->cost = schedule.allowance.spent;
    return tf_estimator_result(&run->estimator, (struct tf_prior){60, 1, PERIOD_NS, false});
}

static double distance(double a, double b)
{
    return a > b ? a - b : b - a;
}

START_TEST(estimates_are_close_unbiased_and_within_their_errors)
{
    double bias = 0;
    unsigned close = 0, covered = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct simulation run = {programs[_i], .random = seed};
        struct tf_estimate estimate = simulate(&run);
        bias += (estimate.calls / run.calls - 1) / SEEDS;
        close += distance(estimate.calls, run.calls) <= 0.1 * run.calls;
        covered += distance(estimate.calls, run.calls) <= estimate.calls_error + 1;
        ck_assert_double_lt(estimate.calls_error, 0.25 * run.calls);
        ck_assert_double_lt(distance(estimate.ns, run.ns), MIN(0.2 * run.ns, estimate.error_ns));
        ck_assert_double_lt(run.cost, 1.1 * SHARE * (run.program.length + 1000 * MS));
    }
    ck_assert_double_lt(distance(bias, 0), 0.02);
    ck_assert_uint_ge(close, SEEDS * 95 / 100);
    ck_assert_uint_ge(covered, SEEDS * 9 / 10);
}
END_TEST

START_TEST(calls_that_can_all_be_counted_are_exact)
{
    struct simulation run = {{0.5 * MS, 49.5 * MS, 0, 4000 * MS, 4000 * MS}, .random = 1};
    run.progress = 10 * MS;
    struct tf_estimate estimate = simulate(&run);
    ck_assert_double_eq_tol(estimate.calls, run.calls, 1);
    ck_assert_double_eq(estimate.calls_error, 0);
}
END_TEST

START_TEST(every_moment_has_the_same_chance)
{
    enum { PARTS = 8, CYCLES = 8000 };
    struct tf_schedule schedule = {{SHARE, 0}, 0.05, SWITCHING_NS, 0, 1};
    unsigned starts[PARTS] = {0};
    for (unsigned i = 0; i < CYCLES; i++) {
        double leftover = schedule.leftover;
        struct tf_window_plan plan = tf_schedule_next(&schedule, 0);
        ck_assert_double_eq_tol(plan.gap - leftover + schedule.leftover, plan.idle, 1);
        starts[(unsigned)((double)PARTS * (plan.gap - leftover) / plan.idle)]++;
    }
    for (unsigned i = 0; i < PARTS; i++)
        ck_assert_double_eq_tol(starts[i], (double)CYCLES / (double)PARTS, 100);
}
END_TEST

static struct tf_estimator counted(double calls, double sampled_share, double cpu_ns)
{
    struct tf_estimator estimator = {0};
    struct tf_activity_seen seen = {.calls = calls,
                                    .sampled_calls = calls * sampled_share,
                                    .cpu_ns = cpu_ns,
                                    .sampled_cpu_ns = cpu_ns * sampled_share};
    tf_estimator_add(&estimator, &seen, true);
    tf_estimator_end_window(&estimator, 0, COUNTER_NS);
    return estimator;
}

static const struct tf_prior prior = {50, 0.5, MS, false};

START_TEST(threads_without_samples_get_the_mean_of_the_others)
{
    struct tf_estimator estimator = counted(1e7, 0.25, 1000 * MS);
    estimator.running = (struct tf_sampled_time){100 * MS, 40 * MS, 0};
    estimator.blocked = (struct tf_sampled_time){70 * MS, 70 * MS, 0};
    struct tf_estimate estimate = tf_estimator_result(&estimator, prior);
    ck_assert_double_eq_tol(estimate.ns, 470 * MS, 1);
    ck_assert_double_eq_tol(estimate.own_ns, 230 * MS, 1);
    ck_assert_double_ge(estimate.error_ns, 150 * MS);
}
END_TEST

START_TEST(a_long_gap_before_sampling_began_counts_as_not_sampled)
{
    struct tf_estimator estimator = {0};
    struct tf_activity_seen window = {
        .calls = 1e4, .sampled_calls = 1e4, .cpu_ns = MS, .sampled_cpu_ns = MS};
    tf_estimator_add(&estimator,
                     &(struct tf_activity_seen){.cpu_ns = 199 * MS, .sampled_cpu_ns = 99 * MS},
                     false);
    tf_estimator_add(&estimator, &window, true);
    tf_estimator_end_window(&estimator, 4, COUNTER_NS);
    estimator.running.ns = 100 * MS;
    ck_assert_double_eq_tol(tf_estimator_result(&estimator, prior).ns, 200 * MS, 1);
}
END_TEST

START_TEST(without_samples_the_probes_stand_in_up_to_the_cpu_time)
{
    struct tf_estimator estimator = counted(1e7, 0, 1000 * MS);
    struct tf_estimate estimate = tf_estimator_result(&estimator, prior);
    ck_assert_double_eq_tol(estimate.ns, 500 * MS, 1);
    ck_assert_double_eq_tol(estimate.own_ns, 250 * MS, 1);
    ck_assert_double_eq_tol(estimate.error_ns, estimate.ns, 10);
    ck_assert_double_eq(estimate.sampled_ns, 0);
    estimator = counted(1e10, 0, 1000 * MS);
    ck_assert_double_eq_tol(tf_estimator_result(&estimator, prior).ns, 1000 * MS, 1);
}
END_TEST

START_TEST(a_function_that_samples_never_find_has_little_time_unless_it_may_be_inlined)
{
    struct tf_estimator estimator = counted(1e7, 1, 1000 * MS);
    ck_assert_double_lt(tf_estimator_result(&estimator, prior).ns, MS);
    struct tf_estimate estimate =
        tf_estimator_result(&estimator, (struct tf_prior){50, 1, MS, true});
    ck_assert_double_eq_tol(estimate.ns, 500 * MS, 1);
    ck_assert_double_eq_tol(estimate.error_ns, estimate.ns, 10);
}
END_TEST

START_TEST(without_a_window_the_probes_stand_in_and_may_be_all_wrong)
{
    struct tf_estimator estimator = {0};
    tf_estimator_add(&estimator, &(struct tf_activity_seen){.cpu_ns = MS, .guess = 300}, false);
    struct tf_estimate estimate = tf_estimator_result(&estimator, prior);
    ck_assert_double_eq(estimate.calls, 300);
    ck_assert_double_eq(estimate.calls_error, 300);
}
END_TEST

START_TEST(a_function_that_windows_no_longer_find_gets_no_calls_for_the_gaps)
{
    struct tf_estimator estimator = counted(1000, 1, 1000 * MS);
    tf_estimator_add(&estimator, &(struct tf_activity_seen){.cpu_ns = 5 * MS, .guess = 1e5}, false);
    ck_assert_double_eq_tol(tf_estimator_result(&estimator, prior).calls, 1005, 0.1);
    tf_estimator_add(&estimator, &(struct tf_activity_seen){.cpu_ns = MS}, true);
    tf_estimator_end_window(&estimator, 5, COUNTER_NS);
    ck_assert_double_eq(tf_estimator_result(&estimator, prior).calls, 1000);
}
END_TEST

START_TEST(the_error_allows_for_a_counter_that_is_hidden_and_for_one_that_is_not)
{
    /* The last two are on a CPU that is twice as fast. */
    const double scale = _i < 2 ? 1 : 0.5, counter_ns = scale * COUNTER_NS, call_ns = scale * 12;
    struct tf_estimator estimator = {0};
    for (unsigned i = 0; i < 1000; i++) {
        double calls = MS / (call_ns + (_i % 2 ? counter_ns : 0));
        tf_estimator_add(&estimator, &(struct tf_activity_seen){.cpu_ns = 99 * MS}, false);
        tf_estimator_add(
            &estimator,
            &(struct tf_activity_seen){.calls = calls, .all_calls = calls, .cpu_ns = MS}, true);
        tf_estimator_end_window(&estimator, 99, counter_ns);
    }
    struct tf_estimate estimate = tf_estimator_result(&estimator, prior);
    double calls = estimator.counted + 99000 * MS / call_ns;
    ck_assert_double_lt(distance(estimate.calls, calls), MIN(0.1 * calls, estimate.calls_error));
}
END_TEST

START_TEST(square_roots_are_right)
{
    double root = 1e-6;
    for (unsigned i = 0; i < 40; i++, root *= 3.3)
        ck_assert_double_eq_tol(tf_square_root(root * root) / root, 1, 1e-6);
    ck_assert_double_eq(tf_square_root(-1), 0);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("estimator");
    TCase *cases = tcase_create("estimator");
    tcase_set_timeout(cases, 120);
    tcase_add_loop_test(cases, estimates_are_close_unbiased_and_within_their_errors, 0,
                        sizeof programs / sizeof *programs);
    tcase_add_test(cases, calls_that_can_all_be_counted_are_exact);
    tcase_add_test(cases, every_moment_has_the_same_chance);
    tcase_add_test(cases, threads_without_samples_get_the_mean_of_the_others);
    tcase_add_test(cases, a_long_gap_before_sampling_began_counts_as_not_sampled);
    tcase_add_test(cases, without_samples_the_probes_stand_in_up_to_the_cpu_time);
    tcase_add_test(cases,
                   a_function_that_samples_never_find_has_little_time_unless_it_may_be_inlined);
    tcase_add_test(cases, without_a_window_the_probes_stand_in_and_may_be_all_wrong);
    tcase_add_test(cases, a_function_that_windows_no_longer_find_gets_no_calls_for_the_gaps);
    tcase_add_loop_test(
        cases, the_error_allows_for_a_counter_that_is_hidden_and_for_one_that_is_not, 0, 4);
    tcase_add_test(cases, square_roots_are_right);
    suite_add_tcase(suite, cases);
    return suite;
}
