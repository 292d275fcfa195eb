/* Which functions the throttle picks. */
#include <stdint.h>

#include "monitor/throttle/choose.h"
#include "suite.h"

/* Each candidate's `function` is its bit. */
static uintptr_t choose(struct tf_candidate *candidates, size_t count, double excess)
{
    for (size_t i = 0; i < count; i++)
        candidates[i].function = (void *)((uintptr_t)1 << i);
    tf_choose(candidates, count, excess);
    uintptr_t chosen = 0;
    for (size_t i = 0; i < count; i++)
        chosen |= candidates[i].chosen ? (uintptr_t)candidates[i].function : 0;
    return chosen;
}

START_TEST(of_two_that_cost_the_same_the_shorter_goes)
{
    struct tf_candidate candidates[] = {{100, 900, false, 0}, {100, 30, false, 0}};
    ck_assert_uint_eq(choose(candidates, 2, 50), 2);
}
END_TEST

START_TEST(none_is_chosen_that_could_be_left_out)
{
    struct tf_candidate candidates[] = {{10, 5, false, 0}, {500, 900, false, 0}, {1, 99, false, 0}};
    ck_assert_uint_eq(choose(candidates, 3, 400), 2);
}
END_TEST

START_TEST(all_go_if_that_is_not_enough_and_none_without_need)
{
    struct tf_candidate candidates[] = {{10, 5, false, 0}, {20, 9, false, 0}};
    ck_assert_uint_eq(choose(candidates, 2, 0), 0);
    ck_assert_uint_eq(choose(candidates, 2, 31), 3);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("choose");
    TCase *cases = tcase_create("choose");
    tcase_add_test(cases, of_two_that_cost_the_same_the_shorter_goes);
    tcase_add_test(cases, none_is_chosen_that_could_be_left_out);
    tcase_add_test(cases, all_go_if_that_is_not_enough_and_none_without_need);
    suite_add_tcase(suite, cases);
    return suite;
}
