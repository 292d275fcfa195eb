/* Whatever period a program has, each place in it is kept at the same rate. */
#include <math.h>
#include <sys/param.h>

#include "hooks/hook.h"
#include "record/core/stack.h"
#include "recorder.h"
#include "reduce/anchors.h"
#include "suite.h"

#define CASES 40
#define MAX_PERIOD 1024U
#define LENGTH 1000000U

/* Powers of two and Fibonacci numbers are what counters and the golden ratio alias with. */
static unsigned period_of(int number)
{
    static const unsigned awkward[] = {2, 3, 4, 8, 10, 34, 64, 100, 233, 256, 987, 1024};
    uint64_t seed = (uint64_t)number;
    return number < 12 ? awkward[number] : 2 + (unsigned)(next_random(&seed) % 200);
}

struct tally {
    unsigned period;
    double by_place[MAX_PERIOD], by_tenth[10], all;
};

static void add(struct tally *tally, uint64_t number)
{
    tally->by_place[number % tally->period]++;
    tally->by_tenth[number * 10 / LENGTH]++;
    tally->all++;
}

static void assert_even(const double *counts, unsigned cells, double all)
{
    double mean = all / cells, squares = 0;
    for (unsigned i = 0; i < cells; i++) {
        ck_assert_double_eq_tol(counts[i], mean, 5 * sqrt(mean) + 3);
        squares += (counts[i] - mean) * (counts[i] - mean) / mean;
    }
    ck_assert_double_lt(squares, cells + 5 * sqrt(2.0 * cells));
}

static void assert_fair(const struct tally *tally, unsigned one_in)
{
    double mean = (double)LENGTH / one_in;
    ck_assert_double_eq_tol(tally->all, mean, 5 * sqrt(mean));
    assert_even(tally->by_place, tally->period, tally->all);
    assert_even(tally->by_tenth, 10, tally->all);
}

/* Messages, collectives, teams, samples and markers all get their bands here. */
START_TEST(streams_thin_out_fairly)
{
    start_recorder(256 << 10, "duration");
    uint64_t seed = (uint64_t)_i, phase = _i % 2 ? next_random(&seed) : 0;
    for (unsigned band = 1; band < 8; band += 3) {
        struct tally tally = {.period = period_of(_i)};
        for (uint64_t number = 0; number < LENGTH; number++)
            if (tf_stream_band(tf_self, number + phase) >= band)
                add(&tally, number);
        assert_fair(&tally, 1U << band);
    }
}
END_TEST

START_TEST(calls_thin_out_fairly)
{
    struct tf_path path = {0};
    struct tf_frame frame = {.path = &path};
    for (unsigned raise = 1; raise < 5; raise++) {
        struct tally tally = {.period = period_of(_i)};
        for (path.calls = 1; path.calls <= LENGTH; path.calls++)
            if (tf_weight(&frame, 1) >> raise)
                add(&tally, path.calls - 1);
        assert_fair(&tally, 1U << (2 * raise - 1));
    }
}
END_TEST

START_TEST(anchors_are_fair_and_leave_no_gap)
{
    enum { LEVEL = 6 };
    struct tally tally = {.period = period_of(_i)};
    uint64_t last = 0;
    for (uint64_t position = 0; position < LENGTH; position++) {
        if (tf_best_anchor(position, position).worth >> TF_LOG_BITS < LEVEL)
            continue;
        add(&tally, position);
        ck_assert_uint_lt(position - last, 2U << LEVEL);
        last = position;
    }
    /* Neighbours pick alike, so there are fewer independent ones. */
    for (unsigned place = 0; place < tally.period; place++)
        tally.by_place[place] /= 2;
    ck_assert_double_eq_tol(tally.all, LENGTH >> LEVEL, 1);
    assert_even(tally.by_place, tally.period, tally.all / 2);
}
END_TEST

START_TEST(the_best_anchor_of_a_range_is_that_of_its_positions)
{
    uint64_t seed = (uint64_t)_i;
    for (int i = 0; i < 200; i++) {
        uint64_t first = next_random(&seed) >> 20,
                 last = first + next_random(&seed) % (1U << i % 12);
        uint32_t best = 0;
        for (uint64_t position = first; position <= last; position++)
            best = MAX(best, tf_best_anchor(position, position).worth);
        ck_assert_uint_eq(tf_best_anchor(first, last).worth, best);
    }
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("fair");
    TCase *cases = tcase_create("periods");
    tcase_add_loop_test(cases, streams_thin_out_fairly, 0, CASES);
    tcase_add_loop_test(cases, calls_thin_out_fairly, 0, CASES);
    tcase_add_loop_test(cases, anchors_are_fair_and_leave_no_gap, 0, CASES);
    tcase_add_loop_test(cases, the_best_anchor_of_a_range_is_that_of_its_positions, 0, 4);
    suite_add_tcase(suite, cases);
    return suite;
}
