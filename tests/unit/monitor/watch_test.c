/* The watch, on a made-up thread whose hooks cost what a test says; and the counts that it gets. */
#define tf_cpu_ns_of_thread fake_cpu_ns
#include "monitor/cost/watch.c" // NOLINT(bugprone-suspicious-include): for the fake clock

#include "hooks/hook.h"
#include "record/selective/polls.h"
#include "recorder.h"
#include "suite.h"

#define READING_NS 1e7

static double now, period_ns, unread;
static unsigned opens;
static uint32_t sampled_tid, ended_tid;
static long open_error;

uint64_t fake_cpu_ns(int tid)
{
    return (uint32_t)tid == ended_tid ? 0 : (uint64_t)now + 1;
}

long tf_ip_ring_open(struct tf_ip_ring *ring, uint32_t tid, uint64_t period)
{
    opens++;
    if (open_error)
        return open_error;
    ring->mapping = ring;
    sampled_tid = tid;
    period_ns = (double)period;
    return 0;
}

void tf_ip_ring_close(struct tf_ip_ring *ring)
{
    ring->mapping = NULL;
    sampled_tid = 0;
}

double tf_ip_ring_count(struct tf_ip_ring *ring, bool (*wanted)(uintptr_t))
{
    (void)ring, (void)wanted;
    double samples = unread;
    unread = 0;
    return samples;
}

static void start(void)
{
    start_recorder(1 << 20, "duration");
    tf_image()->pid = 1;
    ck_assert(tf_watch_start(NULL));
}

/* The shares of the time in hooks: by the counts of thread `tid`, and in truth. */
static void run(double seconds, uint32_t tid, double counted, double real)
{
    for (double end = now + seconds * 1e9; now < end;) {
        now += READING_NS;
        unread += sampled_tid == tid ? real * READING_NS / period_ns : 0;
        struct tf_hook_cost cost = {counted * READING_NS, 0, tid};
        tf_watch_update(&cost, 1, counted > 0 ? cost : (struct tf_hook_cost){0}, now);
    }
}

static double measured_share(void)
{
    return (double)table->measured_ns / (double)table->watched_ns;
}

START_TEST(a_cheap_run_is_never_watched)
{
    start();
    run(0.02, 1, 0.7, 0.7);
    run(100, 1, 0.005, 0.005);
    ck_assert_uint_eq(opens, 0);
}
END_TEST

START_TEST(the_samples_overrule_the_counts)
{
    const double counted[] = {0.4, 0.4, 0.02}, real[] = {0.6, 0.2, 0.03};
    start();
    run(_i < 2 ? 3 : 3000, 1, counted[_i], real[_i]);
    ck_assert_double_eq_tol(measured_share(), real[_i], real[_i] / 20);
    ck_assert_double_eq_tol((double)table->counted_ns / (double)table->watched_ns, counted[_i],
                            1e-3);
    ck_assert_uint_lt(opens, 10);
}
END_TEST

START_TEST(a_few_samples_do_not)
{
    start();
    while (!table->watched_ns)
        run(0.01, 1, 0.1, 0);
    ck_assert_double_gt(measured_share(), 0.09);
}
END_TEST

START_TEST(a_long_run_is_sampled_ever_more_rarely)
{
    start();
    run(1, 1, 0.5, 0.5);
    double first = period_ns;
    run(1000, 1, 0.5, 0.5);
    ck_assert_double_gt(period_ns, 8 * first);
}
END_TEST

START_TEST(muted_functions_are_found_without_any_count)
{
    start();
    tf_set_muted(0x10000, true);
    run(3, 1, 0, 0.5);
    ck_assert(table->has_muted);
    ck_assert_double_eq_tol(measured_share(), 0.5, 0.02);
}
END_TEST

START_TEST(the_stall_adds_to_the_samples_within_a_limit)
{
    start();
    tf_watch_set_stall(0.2);
    run(10, 1, _i ? 0.8 : 0.3, _i ? 0.8 : 0.3);
    ck_assert_double_eq_tol(measured_share(), _i ? 0.8 + 0.2 / 4 : 0.3 * 1.2, 0.005);
}
END_TEST

START_TEST(work_that_goes_on_beside_the_hooks_is_taken_off_the_samples)
{
    start();
    tf_watch_set_stall(-0.2);
    run(10, 1, 0.8, 0.8);
    ck_assert_double_eq_tol(measured_share(), 0.8 * 0.8, 0.005);
}
END_TEST

START_TEST(the_watch_follows_the_busiest_thread_and_ends_with_the_run)
{
    start();
    run(1, 1, 0.5, 0.5);
    ck_assert_uint_eq(sampled_tid, 1);
    run(1, 2, 0.5, 0.5);
    ck_assert_uint_eq(sampled_tid, 2);
    ended_tid = 2;
    run(1, 3, 0.5, 0.5);
    ck_assert_uint_eq(sampled_tid, 3);
    ck_assert_double_eq_tol(measured_share(), 0.5, 0.01);
    tf_watch_finish();
    run(0.1, 3, 0.5, 0.5);
    ck_assert_uint_eq(sampled_tid, 0);
}
END_TEST

START_TEST(a_kernel_that_refuses_is_not_asked_again)
{
    start();
    open_error = -ESRCH;
    run(1, 1, 0.5, 0.5);
    unsigned before = opens;
    open_error = -EACCES;
    run(1, 1, 0.5, 0.5);
    ck_assert_uint_gt(before, 1);
    ck_assert_uint_eq(opens, before + 1);
    ck_assert_uint_eq(table->watched_ns, 0);
}
END_TEST

START_TEST(only_polls_with_no_work_between_them_are_idle)
{
    start();
    const struct tf_region *poll = define_region("MPI_Test", TF_CLASS_MPI_P2P);
    for (unsigned i = 0; i < 100; i++) {
        enter_after(i % 4 ? 10 : 500, poll);
        tf_fake_ticks += 10;
        struct tf_thread_state *state = tf_claim(1, true);
        tf_tick(state);
        ck_assert(tf_polls_absorb(state));
        tf_hook_end(state);
    }
    ck_assert_uint_eq(tf_self->idle_polls, 75);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("watch");
    TCase *cases = tcase_create("watch");
    tcase_set_timeout(cases, 120);
    tcase_add_test(cases, a_cheap_run_is_never_watched);
    tcase_add_loop_test(cases, the_samples_overrule_the_counts, 0, 3);
    tcase_add_test(cases, a_few_samples_do_not);
    tcase_add_test(cases, a_long_run_is_sampled_ever_more_rarely);
    tcase_add_test(cases, muted_functions_are_found_without_any_count);
    tcase_add_test(cases, work_that_goes_on_beside_the_hooks_is_taken_off_the_samples);
    tcase_add_loop_test(cases, the_stall_adds_to_the_samples_within_a_limit, 0, 2);
    tcase_add_test(cases, the_watch_follows_the_busiest_thread_and_ends_with_the_run);
    tcase_add_test(cases, a_kernel_that_refuses_is_not_asked_again);
    tcase_add_test(cases, only_polls_with_no_work_between_them_are_idle);
    suite_add_tcase(suite, cases);
    return suite;
}
