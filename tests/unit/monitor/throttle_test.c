/* Throttling, and its suspension while a thread is in a call that a rule selected. */
#include <pthread.h>

#include "hooks/gcc/hooks.h"
#include "hooks/hook.h"
#include "monitor/throttle/throttle.c" // NOLINT(bugprone-suspicious-include): for its lock
#include "patch/muted.h"
#include "recorder.h"
#include "suite.h"

#define HOT 0x10000U
#define CALLS 300U

static void call_hot(void)
{
    for (unsigned i = 0; i < CALLS; i++) {
        tf_fake_ticks += 10;
        tf_instrument_enter((void *)HOT);
        tf_fake_ticks += 10;
        tf_instrument_leave((void *)HOT);
    }
}

static void start(void)
{
    start_recorder(1 << 20, "duration");
    static const struct tf_settings settings = {.throttle_calls = CALLS,
                                                .throttle_below_ns = 10000};
    ck_assert(tf_throttle_start(&settings, 10000));
    call_hot();
}

static void start_throttled(void)
{
    start();
    tf_throttle_task();
    ck_assert(tf_is_muted(HOT));
}

static void begin_selected(void)
{
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    tf_detail_raise(state, TF_DETAIL_FULL);
    tf_hook_end(state);
}

static void end_selected(void)
{
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    tf_detail_restore(state, 0);
    tf_hook_end(state);
}

START_TEST(a_selected_call_does_not_need_the_throttles_lock)
{
    start_throttled();
    ck_assert(tf_lock(&lock, &lock));
    begin_selected();
    ck_assert(!tf_is_muted(HOT));
    end_selected();
    ck_assert(tf_is_muted(HOT));
    tf_unlock(&lock);
    ck_assert(!tf_patch_suspension().active);
}
END_TEST

START_TEST(calls_beneath_a_selected_one_are_no_reason_to_throttle)
{
    start();
    begin_selected();
    tf_throttle_task();
    end_selected();
    ck_assert(!tf_is_muted(HOT));
    /* This one may still find that the selected call took most of the time since the last. */
    tf_throttle_task();
    call_hot();
    tf_throttle_task();
    ck_assert(tf_is_muted(HOT));
}
END_TEST

START_TEST(a_decision_during_a_selected_call_takes_effect_after_it)
{
    start_throttled();
    struct tf_patch_site *site = &((struct tf_hot *)tf_at(table->entries))->site;
    ck_assert(tf_patch_throttle(site, false));
    begin_selected();
    ck_assert(tf_patch_throttle(site, true));
    ck_assert(!tf_is_muted(HOT));
    end_selected();
    ck_assert(tf_is_muted(HOT));
}
END_TEST

START_TEST(counting_goes_on_as_soon_as_an_idle_time_ends)
{
    start_throttled();
    tf_detail_set_base(TF_DETAIL_OFF);
    ck_assert(tf_patch_switch_off(tf_detail_needs_functions, NULL));
    while (tf_estimates_delay() > 0)
        tf_throttle_task();
    ck_assert(tf_throttle_task() & TF_OR_AT_WAKEUP);
    tf_detail_set_base(TF_DETAIL_FULL);
    ck_assert(!(tf_throttle_task() & TF_OR_AT_WAKEUP));
    ck_assert(tf_muted_are_counted);
}
END_TEST

static void *make_selected_calls(void *misses)
{
    for (unsigned i = 0; i < 2000; i++) {
        begin_selected();
        __atomic_fetch_add((unsigned *)misses, tf_is_muted(HOT), __ATOMIC_RELAXED);
        end_selected();
    }
    return NULL;
}

START_TEST(throttling_resumes_when_the_last_thread_leaves_its_selected_call)
{
    start_throttled();
    unsigned misses = 0;
    pthread_t threads[4];
    for (unsigned i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, make_selected_calls, &misses), 0);
    for (unsigned i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(misses, 0);
    ck_assert(tf_is_muted(HOT));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("throttle");
    TCase *cases = tcase_create("throttle");
    tcase_set_timeout(cases, 120);
    tcase_add_test(cases, a_selected_call_does_not_need_the_throttles_lock);
    tcase_add_test(cases, calls_beneath_a_selected_one_are_no_reason_to_throttle);
    tcase_add_test(cases, a_decision_during_a_selected_call_takes_effect_after_it);
    tcase_add_test(cases, counting_goes_on_as_soon_as_an_idle_time_ends);
    tcase_add_test(cases, throttling_resumes_when_the_last_thread_leaves_its_selected_call);
    suite_add_tcase(suite, cases);
    return suite;
}
