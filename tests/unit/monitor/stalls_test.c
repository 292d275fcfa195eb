/* What looks at a thread must show for a stall to be reported, and where it is then drawn. */
#include "monitor/estimates/stalls.h"

#include "recorder.h"
#include "suite.h"

#define MS UINT64_C(1000000)
#define INTERVAL (4 * MS)
#define CFA 0x7000U

enum { FAST_PC = 0x1010, SLOW_PC = 0x1080 };

static struct tf_tracked *function;
static struct tf_stall_finder finder;
static struct tf_frame caller, other_caller;
static struct tf_shadow shadow;
static uint64_t now;

static void start(void)
{
    static struct tf_throttle stored;
    start_recorder(1 << 20, "duration");
    stored.region = tf_ref_of(define_region("hot", TF_CLASS_FUNCTION));
    function = tf_tracked_new(&stored);
    function->unpatched = true;
    function->slot = 0;
    finder = (struct tf_stall_finder){0};
    now = 100 * MS;
    shadow = (struct tf_shadow){&caller, MS, CFA + 64, 0, 1, MS, 0, true, true};
}

static struct tf_sighting sighting_at(uint64_t time, uintptr_t pc)
{
    return (struct tf_sighting){time, 1, {{function, pc, CFA}}, .is_own = true};
}

static bool follow(struct tf_look look, uint32_t calls)
{
    function->moved = calls;
    look.from = now;
    look.to = shadow.time = now += INTERVAL;
    look.shadow = shadow;
    return tf_stalls_follow(&finder, &look);
}

/* An interval on the CPU, with a sample in the middle of each millisecond. */
static bool run_at(uintptr_t pc, bool counted, uint32_t calls)
{
    struct tf_sighting sightings[4];
    for (unsigned i = 0; i < 4; i++)
        sightings[i] = sighting_at(now + i * MS + MS / 2, pc);
    return follow((struct tf_look){.sightings = sightings,
                                   .count = 4,
                                   .half_period = MS / 2,
                                   .ran = true,
                                   .counted = counted},
                  calls);
}

/* It has run for 1 ms of the first interval. */
static void block(unsigned intervals)
{
    for (unsigned i = 0; i < intervals; i++) {
        struct tf_sighting sighting = sighting_at(now + INTERVAL, SLOW_PC);
        bool counts = follow((struct tf_look){.sightings = &sighting,
                                              .count = 1,
                                              .ran = i == 0,
                                              .blocked = true,
                                              .blocked_at = now + MS},
                             0);
        ck_assert(counts == (i == 0));
    }
}

static void wake(void)
{
    follow((struct tf_look){.ran = true, .woke_at = now + MS}, 0);
}

static const struct tf_stall *stall_at(uint32_t index)
{
    ck_assert_uint_lt(index, tf_tracked_table()->stall_count);
    return (const struct tf_stall *)tf_at(tf_tracked_table()->stalls) + index;
}

START_TEST(being_in_a_function_all_the_time_is_no_stall)
{
    for (unsigned i = 0; i < 100; i++)
        ck_assert(!run_at(FAST_PC, i % 5 == 0, i % 5 == 0));
    ck_assert_uint_eq(function->entry->stall_count, 0);
}
END_TEST

START_TEST(a_blocked_call_is_reported_while_it_lasts)
{
    block(5);
    ck_assert_uint_eq(stall_at(0)->start, 101 * MS);
    ck_assert_uint_eq(stall_at(0)->end, 120 * MS);
    wake();
    ck_assert_uint_eq(stall_at(0)->end, 121 * MS);
    ck_assert_uint_eq(function->entry->stall_count, 1);
    ck_assert_uint_eq(function->entry->stalled_ns, 20 * MS);
}
END_TEST

START_TEST(short_sleeps_are_no_stall)
{
    for (unsigned i = 0; i < 20; i++)
        block(2);
    ck_assert_uint_eq(function->entry->stall_count, 0);
}
END_TEST

START_TEST(a_stall_on_the_cpu_reaches_back_into_the_gap)
{
    run_at(FAST_PC, true, 1000);
    run_at(FAST_PC, false, 0);
    run_at(SLOW_PC, false, 0);
    run_at(SLOW_PC, false, 0);
    ck_assert(run_at(SLOW_PC, true, 0));
    ck_assert(run_at(SLOW_PC, true, 0));
    ck_assert(!run_at(FAST_PC, true, 1000));
    ck_assert_uint_eq(stall_at(0)->start, 108 * MS);
    ck_assert_uint_eq(stall_at(0)->end, 124 * MS);
}
END_TEST

START_TEST(it_does_not_reach_back_over_code_that_short_calls_run_too)
{
    run_at(SLOW_PC, true, 0);
    run_at(SLOW_PC, true, 1000);
    for (unsigned i = 0; i < 5; i++)
        run_at(SLOW_PC, false, 0);
    run_at(SLOW_PC, true, 0);
    run_at(SLOW_PC, true, 1000);
    ck_assert_uint_eq(function->entry->stall_count, 0);
}
END_TEST

START_TEST(it_is_drawn_inside_the_call_that_it_was_seen_in)
{
    shadow.start = shadow.since = 102 * MS;
    block(5);
    shadow.top = &other_caller;
    shadow.start = shadow.since = now + MS / 2;
    wake();
    ck_assert_uint_gt(stall_at(0)->start, 102 * MS);
    ck_assert_uint_eq(stall_at(0)->end, 120 * MS);
}
END_TEST

START_TEST(it_does_not_end_inside_a_recorded_callee)
{
    for (unsigned i = 0; i < 4; i++)
        run_at(SLOW_PC, true, 0);
    shadow = (struct tf_shadow){&other_caller, now + MS, CFA - 64, 0, 2, now + MS, 0, true, true};
    run_at(SLOW_PC, true, 0);
    ck_assert_uint_le(stall_at(0)->end, 116 * MS);
    ck_assert_uint_gt(function->entry->stalled_ns, 19 * MS);
}
END_TEST

START_TEST(a_full_table_keeps_the_longest)
{
    block(10);
    wake();
    unsigned count = 1;
    for (; tf_tracked_table()->stall_count == count; count++) {
        block(4);
        wake();
    }
    block(20);
    wake();
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count - 1; i++)
        sum += stall_at(i)->end - stall_at(i)->start;
    ck_assert_uint_eq(sum, (10 + 20 + 4 * (count - 3)) * INTERVAL);
    ck_assert_uint_eq(function->entry->stall_count, count + 1);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("stalls");
    TCase *cases = tcase_create("stalls");
    tcase_set_timeout(cases, 120);
    tcase_add_checked_fixture(cases, start, NULL);
    tcase_add_test(cases, being_in_a_function_all_the_time_is_no_stall);
    tcase_add_test(cases, a_blocked_call_is_reported_while_it_lasts);
    tcase_add_test(cases, short_sleeps_are_no_stall);
    tcase_add_test(cases, a_stall_on_the_cpu_reaches_back_into_the_gap);
    tcase_add_test(cases, it_does_not_reach_back_over_code_that_short_calls_run_too);
    tcase_add_test(cases, it_is_drawn_inside_the_call_that_it_was_seen_in);
    tcase_add_test(cases, it_does_not_end_inside_a_recorded_callee);
    tcase_add_test(cases, a_full_table_keeps_the_longest);
    suite_add_tcase(suite, cases);
    return suite;
}
