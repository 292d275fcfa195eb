/* What each strategy keeps of a run that is made to show it. windows_test.c has windows. */
#include <math.h>
#include <stdlib.h>

#include "hooks/hook.h"
#include "record/core/write.h"
#include "recorder.h"
#include "suite.h"

#define SMALL (256 << 10)

static struct tf_region *outer, *step, *inner, *message;

static void start(const char *policy)
{
    setenv("TRACEFIT_WINDOWS", "off", 1);
    start_recorder(SMALL, policy);
    outer = define_region("outer", TF_CLASS_FUNCTION);
    step = define_region("step", TF_CLASS_FUNCTION);
    inner = define_region("inner", TF_CLASS_FUNCTION);
    message = define_region("message", TF_CLASS_MPI_P2P);
}

static void call(const struct tf_region *region, uint64_t ticks)
{
    enter_after(2, region);
    leave_after(ticks, region);
}

/* `each` is called inside every step. */
static void run_steps(unsigned count, void (*each)(unsigned))
{
    enter_after(1, outer);
    for (unsigned i = 0; i < count; i++) {
        enter_after(2, step);
        each(i);
        leave_after(2, step);
    }
    leave_after(1, outer);
    ck_assert_pstr_eq(broken_invariant(), NULL);
}

struct census {
    unsigned kind, region;
    size_t count, by_tenth[10];
};

static void count_in(const struct kept *kept, void *context)
{
    struct census *census = context;
    if (kept->record.kind == census->kind && kept->record.fields[0] == census->region) {
        census->count++;
        census->by_tenth[kept->start * 10 / tf_fake_ticks]++;
    }
}

static struct census calls_of(const struct tf_region *region)
{
    struct census census = {.kind = TF_KIND_CALL, .region = region->id};
    each_record(count_in, &census);
    return census;
}

static void assert_even(struct census census, size_t least)
{
    ck_assert_uint_ge(census.count, least);
    for (int tenth = 0; tenth < 10; tenth++)
        ck_assert_double_eq_tol((double)census.by_tenth[tenth], (double)census.count / 10,
                                4 * sqrt((double)census.count / 10));
}

static void two_inner_calls(unsigned number)
{
    (void)number;
    call(inner, 20);
    call(inner, 20);
}

START_TEST(steps_that_are_all_alike_thin_out_evenly)
{
    start("duration");
    run_steps(2000000, two_inner_calls);
    assert_even(calls_of(step), 2000);
    ck_assert_uint_eq(calls_of(outer).count, 1);
}
END_TEST

static void rarely_long(unsigned number)
{
    call(inner, number % 1001 == 0 ? 5000 : 10);
}

static void count_long(const struct kept *kept, void *count)
{
    *(size_t *)count += kept->record.fields[0] == inner->id && kept->record.span == 5000;
}

START_TEST(duration_keeps_the_rare_long_calls)
{
    start("duration");
    run_steps(1001000, rarely_long);
    size_t count = 0;
    each_record(count_long, &count);
    ck_assert_uint_eq(count, 1000);
}
END_TEST

START_TEST(occurrence_keeps_the_start_and_ends_open_calls)
{
    start("occurrence");
    run_steps(100000, two_inner_calls);
    struct census steps = calls_of(step);
    ck_assert_uint_gt(steps.by_tenth[0], 9000);
    ck_assert_uint_eq(steps.by_tenth[9], 0);
    ck_assert_uint_eq(calls_of(outer).count, 1);
    ck_assert_uint_eq(tf_buffer.header->step_count, 1);
}
END_TEST

static void many_inner_calls_and_a_message(unsigned number)
{
    for (int i = 0; i < 50; i++)
        two_inner_calls(number);
    call(message, 5);
}

START_TEST(depth_keeps_the_outer_levels_whole)
{
    start("depth");
    run_steps(5000, many_inner_calls_and_a_message);
    ck_assert_uint_eq(calls_of(step).count, 5000);
    ck_assert_uint_eq(calls_of(inner).count, 0);
    ck_assert_uint_eq(tf_buffer.header->cut.depths, 2);
}
END_TEST

START_TEST(class_keeps_the_other_classes_whole)
{
    start("class");
    run_steps(5000, many_inner_calls_and_a_message);
    ck_assert_uint_eq(calls_of(message).count, 5000);
    ck_assert_uint_eq(calls_of(step).count, 0);
}
END_TEST

START_TEST(the_class_order_is_the_users)
{
    setenv("TRACEFIT_CLASS_ORDER", "mpi-p2p,function", 1);
    start("class");
    enter_after(1, outer);
    for (int i = 0; i < 200000; i++)
        call(i % 100 ? message : inner, 5);
    leave_after(1, outer);
    ck_assert_uint_eq(calls_of(message).count, 0);
    ck_assert_uint_eq(calls_of(inner).count, 2000);
}
END_TEST

START_TEST(past_its_bound_a_strategy_hands_over)
{
    start("duration=16ns,depth=2");
    run_steps(1000000, two_inner_calls);
    const struct tf_header *header = tf_buffer.header;
    ck_assert_uint_eq(header->cut.band, 4);
    ck_assert_uint_eq(header->cut.depths, 2);
    ck_assert_uint_eq(header->steps[0].strategy, TF_STRATEGY_DURATION);
    ck_assert_uint_eq(header->steps[header->step_count - 2].strategy, TF_STRATEGY_DEPTH);
    ck_assert_uint_eq(header->steps[header->step_count - 1].strategy, TF_STRATEGY_OCCURRENCE);
}
END_TEST

static void send_a_message(unsigned number)
{
    two_inner_calls(number);
    enter_after(1, message);
    struct tf_thread_state *state = tf_hook_begin(1);
    struct tf_record record = {state->stored.now, 0, TF_KIND_FIRST_MPI, 2, {0, number}};
    tf_stream_write(state, TF_STREAM_MESSAGE, tf_stream_band(state, number + 1), &record);
    tf_hook_end(state);
    leave_after(1, message);
}

START_TEST(a_stream_gets_its_share_and_keeps_its_callers)
{
    start("duration");
    run_steps(600000, send_a_message);
    struct census messages = {.kind = TF_KIND_FIRST_MPI};
    each_record(count_in, &messages);
    assert_even(messages, 500);

    size_t count;
    struct kept *records = read_records(&count);
    uint64_t step_end = 0;
    for (size_t i = 0; i < count; i++) {
        if (records[i].record.kind == TF_KIND_CALL && records[i].record.fields[0] == step->id)
            step_end = records[i].record.end;
        if (records[i].record.kind == TF_KIND_FIRST_MPI && records[i].start > step_end)
            ck_abort_msg("message %zu is outside any step", i);
    }
    free(records);
    ck_assert_uint_ge(calls_of(message).count, messages.count);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("reduce");
    TCase *cases = tcase_create("strategies");
    tcase_add_test(cases, steps_that_are_all_alike_thin_out_evenly);
    tcase_add_test(cases, duration_keeps_the_rare_long_calls);
    tcase_add_test(cases, occurrence_keeps_the_start_and_ends_open_calls);
    tcase_add_test(cases, depth_keeps_the_outer_levels_whole);
    tcase_add_test(cases, class_keeps_the_other_classes_whole);
    tcase_add_test(cases, the_class_order_is_the_users);
    tcase_add_test(cases, past_its_bound_a_strategy_hands_over);
    tcase_add_test(cases, a_stream_gets_its_share_and_keeps_its_callers);
    suite_add_tcase(suite, cases);
    return suite;
}
