/* Plays programs with time steps, and compares the windows with a list of all steps. */
#include <stdlib.h>
#include <string.h>

#include "hooks/hook.h"
#include "record/core/steps.h"
#include "record/core/write.h"
#include "recorder.h"
#include "suite.h"

#define STEPS 20000U
#define MEBIBYTE (1U << 20)
#define CALLS_THAT_FIT 230000U /* in a mebibyte */

/* How a step shows. */
enum form { FUNCTION, COLLECTIVE_INSIDE, COLLECTIVES_ONLY, SIBLINGS, FORM_N };

struct program {
    enum form form;
    unsigned steps, calls; /* in each */
    unsigned set_up;       /* collectives and calls before the first step */
    uint64_t seed;
};

static struct tf_region *outer, *step, *halves[2], *leaf, *collective;
static struct step {
    uint64_t start, end;
    unsigned calls, kept, messages;
} steps[STEPS];

static bool is_slow(unsigned number)
{
    return number % 6007 == 3001;
}

static void collect(uint64_t site)
{
    enter_after(3, collective);
    tf_fake_ticks += 20;
    struct tf_thread_state *state = tf_hook_begin(1);
    tf_leave_begin(state, (uintptr_t)collective, 1, TF_BY_REGION);
    tf_steps_at_collective(state, site);
    tf_leave_finish(state, NULL, 0);
    tf_hook_end(state);
}

static void send_message(unsigned number)
{
    struct tf_thread_state *state = tf_hook_begin(1);
    struct tf_record record = {state->stored.now, 0, TF_KIND_FIRST_MPI, 1, {number}};
    tf_stream_write(state, TF_STREAM_MESSAGE, tf_stream_band(state, number + 1), &record);
    tf_hook_end(state);
}

static void play_half(struct program *program, unsigned number, unsigned half)
{
    if (program->form == SIBLINGS)
        enter_after(3, halves[half]);
    for (unsigned i = 0; i < program->calls / 2; i++) {
        bool stalls = is_slow(number) && half == number % 2 && i == 3;
        enter_after(3, leaf);
        leave_after(stalls ? 1000000 : 10 + next_random(&program->seed) % 12, leaf);
        steps[number].calls++;
    }
    send_message(number);
    if (program->form == SIBLINGS)
        leave_after(3, halves[half]);
    if (program->form == COLLECTIVES_ONLY || (program->form == COLLECTIVE_INSIDE && !half))
        collect(1 + half);
}

static void count_kept(const struct kept *kept, void *program)
{
    unsigned low = 0, high = ((const struct program *)program)->steps - 1;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (steps[middle].end < kept->start)
            low = middle + 1;
        else
            high = middle;
    }
    if (kept->record.kind == TF_KIND_FIRST_MPI)
        steps[kept->record.fields[0]].messages++;
    else if (kept->record.fields[0] == leaf->id && kept->start >= steps[low].start)
        steps[low].kept++;
}

static void play(uint64_t budget, const char *policy, struct program program)
{
    start_recorder(budget, policy);
    memset(steps, 0, sizeof steps);
    outer = define_region("main", TF_CLASS_FUNCTION);
    step = define_region("step", TF_CLASS_FUNCTION);
    halves[0] = define_region("first", TF_CLASS_FUNCTION);
    halves[1] = define_region("second", TF_CLASS_FUNCTION);
    leaf = define_region("leaf", TF_CLASS_FUNCTION);
    collective = define_region("collective", TF_CLASS_MPI_COLLECTIVE);
    bool has_function = program.form == FUNCTION || program.form == COLLECTIVE_INSIDE;
    enter_after(1, outer);
    for (unsigned i = 0; i < program.set_up; i++) {
        enter_after(3, halves[0]);
        leave_after(30, halves[0]);
        collect(9);
    }
    for (unsigned number = 0; number < program.steps; number++) {
        steps[number].start = tf_fake_ticks + 3;
        if (has_function)
            enter_after(3, step);
        play_half(&program, number, 0);
        play_half(&program, number, 1);
        if (has_function)
            leave_after(3, step);
        steps[number].end = tf_fake_ticks;
    }
    leave_after(3, outer);
    ck_assert_pstr_eq(broken_invariant(), NULL);
    ck_assert_uint_eq(tf_buffer.header->limits[TF_LIMIT_RECORDS], 0);
    each_record(count_kept, &program);
}

static bool is_whole(unsigned number)
{
    return steps[number].kept == steps[number].calls && steps[number].messages == 2;
}

static bool is_in_window(unsigned number)
{
    return overlaps_window(steps[number].start, steps[number].start) &&
           overlaps_window(steps[number].end, steps[number].end);
}

static void assert_windows_are_whole(unsigned count)
{
    for (unsigned number = 0; number < count; number++)
        if (is_in_window(number) && !is_whole(number))
            ck_abort_msg("step %u is in a window, but not whole", number);
}

START_TEST(room_for_2_percent_keeps_whole_steps_everywhere_and_the_slowest)
{
    unsigned calls = 50 * CALLS_THAT_FIT / STEPS;
    play(MEBIBYTE, "duration",
         (struct program){(enum form)(_i % FORM_N), STEPS, calls, _i / FORM_N ? 5000 : 0, 1});
    assert_windows_are_whole(STEPS);
    unsigned by_tenth[10] = {0}, whole = 0;
    for (unsigned number = 0; number < STEPS; number++) {
        by_tenth[number * 10 / STEPS] += is_whole(number);
        whole += is_whole(number);
        ck_assert_msg(is_whole(number) || !is_slow(number), "slow step %u is lost", number);
    }
    ck_assert_uint_ge(whole * calls, _i < FORM_N ? CALLS_THAT_FIT / 2 : CALLS_THAT_FIT / 5 * 2);
    for (unsigned tenth = 0; tenth < 10; tenth++)
        ck_assert_uint_ge(by_tenth[tenth], whole / 30);
}
END_TEST

START_TEST(a_window_begins_and_ends_between_steps)
{
    play(MEBIBYTE, "duration",
         (struct program){_i ? COLLECTIVE_INSIDE : FUNCTION, 3000, 2000, 0, 2});
    unsigned whole = 0;
    for (unsigned number = 10; number < 3000; number++) {
        ck_assert_int_eq(overlaps_window(steps[number].start, steps[number].end),
                         is_in_window(number));
        whole += is_whole(number);
    }
    ck_assert_uint_gt(whole, 50);
}
END_TEST

START_TEST(steps_of_a_seventh_of_the_buffer_are_still_whole)
{
    play(MEBIBYTE, "duration", (struct program){(enum form)_i, 200, CALLS_THAT_FIT / 7, 0, 3});
    assert_windows_are_whole(200);
    unsigned whole = 0;
    for (unsigned number = 0; number < 200; number++)
        whole += is_whole(number);
    ck_assert_uint_ge(whole, 2);
}
END_TEST

START_TEST(the_buffer_is_full_after_any_overflow)
{
    static const unsigned tenths[] = {12, 17, 30, 80, 300, 2000};
    unsigned calls = 2000U << _i / 6 * 6, count = tenths[_i % 6] * CALLS_THAT_FIT / 10 / calls;
    count = count < STEPS ? count : STEPS;
    play(MEBIBYTE, "duration", (struct program){FUNCTION, count, calls, 0, 4});
    unsigned kept = 0;
    for (unsigned number = 0; number < count; number++)
        kept += steps[number].kept + 1;
    ck_assert_uint_ge(kept, CALLS_THAT_FIT / 4 * 3);
}
END_TEST

START_TEST(the_resolution_is_at_most_twice_as_coarse)
{
    struct program program = {(enum form)(_i % FORM_N), 2000U << _i / FORM_N, 400, 0, 5};
    play(MEBIBYTE, "duration", program);
    unsigned band = tf_buffer.header->cut.band;
    setenv("TRACEFIT_WINDOWS", "off", 1);
    play(MEBIBYTE, "duration", program);
    ck_assert_ptr_null(windows_table());
    ck_assert_uint_gt(tf_buffer.header->cut.band, 0);
    ck_assert_uint_le(band, tf_buffer.header->cut.band + 1U);
}
END_TEST

/* Two runs stand for two ranks. */
START_TEST(a_rank_with_more_calls_keeps_some_of_the_same_steps)
{
    static bool kept_by_light[STEPS];
    play(MEBIBYTE, "duration", (struct program){(enum form)_i, STEPS, 300, 0, 6});
    for (unsigned number = 0; number < STEPS; number++)
        kept_by_light[number] = is_in_window(number);
    play(MEBIBYTE, "duration", (struct program){(enum form)_i, STEPS, 500, 0, 7});
    unsigned own = 0, common = 0;
    for (unsigned number = 0; number < STEPS; number++) {
        own += is_in_window(number);
        common += is_in_window(number) && kept_by_light[number];
    }
    ck_assert_uint_gt(own, 200);
    ck_assert_uint_ge(common, own / 4 * 3);
}
END_TEST

START_TEST(a_small_function_after_a_long_start_is_not_the_beat_for_long)
{
    play(MEBIBYTE, "duration", (struct program){FUNCTION, 1, 2, 0, 0});
    enter_after(1, outer);
    tf_fake_ticks += 100000000;
    uint64_t before = tf_step_number();
    for (unsigned i = 0; i < 1000000; i++) {
        enter_after(3, halves[i % 2]);
        leave_after(10, halves[i % 2]);
    }
    ck_assert_uint_lt(tf_step_number() - before, 5000);
}
END_TEST

START_TEST(windows_outlast_a_clock_that_steps_back)
{
    play(MEBIBYTE, "duration", (struct program){FUNCTION, 2000, 400, 0, 0});
    unsigned band = tf_buffer.header->cut.band;
    tf_fake_ticks -= 10000000;
    for (unsigned i = 0; i < 600000; i++) {
        enter_after(3, leaf);
        leave_after(10, leaf);
    }
    ck_assert_ptr_nonnull(windows_table());
    ck_assert_uint_le(tf_buffer.header->cut.band, band);
}
END_TEST

START_TEST(other_strategies_have_no_windows)
{
    static const char *const policies[] = {"occurrence", "depth", "class", "duration,depth"};
    play(MEBIBYTE, policies[_i], (struct program){FUNCTION, 2000, 400, 0, 8});
    ck_assert_ptr_null(windows_table());
}
END_TEST

START_TEST(windows_give_way_to_a_bound)
{
    play(MEBIBYTE, "duration=16ns", (struct program){FUNCTION, 1400, 400, 0, 9});
    ck_assert_uint_eq(tf_buffer.header->cut.band, 4);
    ck_assert_uint_gt(tf_buffer.header->cut.full_time, steps[800].end);
    ck_assert_ptr_null(windows_table());
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("windows");
    TCase *cases = tcase_create("steps");
    tcase_set_timeout(cases, 120);
    tcase_add_loop_test(cases, room_for_2_percent_keeps_whole_steps_everywhere_and_the_slowest, 0,
                        2 * FORM_N);
    tcase_add_loop_test(cases, a_window_begins_and_ends_between_steps, 0, 2);
    tcase_add_loop_test(cases, steps_of_a_seventh_of_the_buffer_are_still_whole, 0, FORM_N);
    tcase_add_loop_test(cases, the_buffer_is_full_after_any_overflow, 0, 12);
    tcase_add_loop_test(cases, the_resolution_is_at_most_twice_as_coarse, 0, 3 * FORM_N);
    tcase_add_loop_test(cases, a_rank_with_more_calls_keeps_some_of_the_same_steps, 0, FORM_N);
    tcase_add_test(cases, a_small_function_after_a_long_start_is_not_the_beat_for_long);
    tcase_add_test(cases, windows_outlast_a_clock_that_steps_back);
    tcase_add_loop_test(cases, other_strategies_have_no_windows, 0, 4);
    tcase_add_test(cases, windows_give_way_to_a_bound);
    suite_add_tcase(suite, cases);
    return suite;
}
