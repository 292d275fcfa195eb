/* The table of sampled addresses: exact while there is room, and fair when there is none. */
#include "hooks/sample/addresses.h"

#include <pthread.h>

#include "image/addresses.h"
#include "recorder.h"
#include "suite.h"

#define START 0x400000U

static tf_ref function;

static void start(void)
{
    start_recorder(256 << 10, "duration");
    struct tf_region_spec spec = {.address = START, .class_ = TF_CLASS_SAMPLE};
    function = tf_ref_of(tf_region_define(NULL, &spec));
    tf_addresses_start();
}

/* Of the offsets from `low` to `high`. */
static struct tf_address sum_of(int32_t low, int32_t high)
{
    const struct tf_addresses *table = tf_at(tf_image()->sections[TF_SECTION_ADDRESSES]);
    struct tf_address sum = {0};
    for (const struct tf_address *at = table->at; at < table->at + table->count; at++) {
        struct tf_address_place place = tf_address_place_of(at->key);
        if (!at->key || place.offset < low || place.offset > high)
            continue;
        ck_assert_uint_eq(place.function, ((struct tf_region *)tf_at(function))->id);
        sum.samples += at->samples;
        sum.ticks += at->ticks;
    }
    return sum;
}

START_TEST(few_addresses_are_counted_exactly)
{
    for (int32_t offset = -20; offset <= 20; offset++)
        for (int32_t i = 0; i < 30 + offset; i++)
            tf_addresses_count(function, function, START + (uintptr_t)(intptr_t)offset, 7);
    for (int32_t offset = -20; offset <= 20; offset++) {
        ck_assert_int_eq((int64_t)sum_of(offset, offset).samples, 30 + offset);
        ck_assert_int_eq((int64_t)sum_of(offset, offset).ticks, 210 + 7 * offset);
    }
}
END_TEST

START_TEST(what_has_no_address_is_left_out)
{
    tf_addresses_count(function, tf_ref_of(define_region("(kernel)", TF_CLASS_SAMPLE)), START, 1);
    tf_addresses_count(function, 0, START, 1);
    tf_addresses_count(0, function, START, 1);
    tf_addresses_count(function, function, START + TF_ADDRESS_REACH, 1);
    ck_assert_uint_eq(sum_of(INT32_MIN, INT32_MAX).samples, 0);
}
END_TEST

START_TEST(an_address_is_the_same_after_its_module_has_moved)
{
    tf_addresses_count(function, function, START + 5, 1);
    tf_regions_move(0, 0x10000);
    tf_addresses_count(function, function, START + 0x10005, 1);
    ck_assert_uint_eq(sum_of(5, 5).samples, 2);
}
END_TEST

/* Eleven hours over far more addresses than fit, then one hour of which half is in a new loop.
 * Returns the part of that hour that the loop is given. */
static double share_of_late_loop(uint64_t seed)
{
    enum { HOUR = 20000, COLD = 20000, LOOP = 4 };
    uint32_t loop = COLD + (uint32_t)seed * LOOP;
    start();
    for (unsigned i = 0; i < 12 * HOUR; i++) {
        bool in_loop = i >= 11 * HOUR && i % 2;
        uint64_t draw = next_random(&seed);
        tf_addresses_count(function, function, START + (in_loop ? loop + draw % LOOP : draw % COLD),
                           1000);
    }
    ck_assert_uint_eq(sum_of(0, INT32_MAX).samples, 12 * HOUR);
    return (double)sum_of(COLD, INT32_MAX).samples / (double)HOUR;
}

START_TEST(a_loop_that_gets_hot_late_gets_its_time)
{
    double sum = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        double share = share_of_late_loop(seed);
        ck_assert_double_gt(share, 0.1);
        sum += share;
    }
    ck_assert_double_eq_tol(sum / 40, 0.5, 0.04);
}
END_TEST

static void *count_many(void *seed)
{
    for (unsigned i = 0; i < 100000; i++)
        tf_addresses_count(function, function, START + next_random(seed) % 1000, 3);
    return NULL;
}

START_TEST(threads_lose_no_sample)
{
    pthread_t threads[4];
    uint64_t seeds[4] = {1, 2, 3, 4};
    for (unsigned i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, count_many, &seeds[i]), 0);
    for (unsigned i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(sum_of(0, 999).samples, 400000);
    ck_assert_uint_eq(sum_of(0, 999).ticks, 1200000);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("addresses");
    TCase *cases = tcase_create("addresses");
    tcase_set_timeout(cases, 120);
    tcase_add_checked_fixture(cases, start, NULL);
    tcase_add_test(cases, few_addresses_are_counted_exactly);
    tcase_add_test(cases, what_has_no_address_is_left_out);
    tcase_add_test(cases, an_address_is_the_same_after_its_module_has_moved);
    tcase_add_test(cases, a_loop_that_gets_hot_late_gets_its_time);
    tcase_add_test(cases, threads_lose_no_sample);
    suite_add_tcase(suite, cases);
    return suite;
}
