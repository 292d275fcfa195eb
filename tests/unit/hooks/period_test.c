#include "hooks/sample/period.h"
#include "suite.h"

START_TEST(samples_cost_a_part_of_the_budget)
{
    ck_assert_uint_eq(tf_auto_period_ns(0.02, 30e3), 9000000);
    ck_assert_uint_eq(tf_auto_period_ns(0.04, 30e3), 4500000);
}
END_TEST

START_TEST(the_period_has_its_bounds)
{
    ck_assert_uint_eq(tf_auto_period_ns(0.5, 2e3), 1000000);
    ck_assert_uint_eq(tf_auto_period_ns(0, 30e3), 1000000);
    ck_assert_uint_eq(tf_auto_period_ns(1e-6, 30e3), 100000000);
}
END_TEST

START_TEST(a_change_is_not_taken_back_by_noise)
{
    ck_assert(!tf_period_differs(1000, 1200) && !tf_period_differs(1000, 800));
    ck_assert(tf_period_differs(1000, 1300) && !tf_period_differs(1300, 1000));
    ck_assert(tf_period_differs(1000, 600));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("period");
    TCase *cases = tcase_create("period");
    tcase_add_test(cases, samples_cost_a_part_of_the_budget);
    tcase_add_test(cases, the_period_has_its_bounds);
    tcase_add_test(cases, a_change_is_not_taken_back_by_noise);
    suite_add_tcase(suite, cases);
    return suite;
}
