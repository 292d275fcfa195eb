/* The general code, the fast path in C and the real hooks must all make the same image. */
#include <stdlib.h>
#include <string.h>

#include "hooks/gcc/hooks.h"
#include "record/fast.h"
#include "recorder.h"
#include "suite.h"

enum way { GENERAL, FAST, HOOKS };

static char functions[40][16];
static uint64_t seed;
static unsigned declined;

static void enter(enum way way, uint64_t key, uintptr_t sp)
{
    if (way == FAST && tf_enter_fast(key, sp, sp + 8, key))
        return;
    declined++;
    struct tf_thread_state *state = tf_hook_begin(sp);
    tf_enter(state, key, sp, TF_BY_FUNCTION);
    tf_hook_end(state);
}

static void leave(enum way way, uint64_t key, uintptr_t sp)
{
    if (way == FAST && tf_leave_fast(sp, key))
        return;
    declined++;
    struct tf_thread_state *state = tf_hook_begin(sp);
    tf_leave(state, key, sp, TF_BY_FUNCTION);
    tf_hook_end(state);
}

/* Sometimes none, so that events meet in one tick; sometimes too much for a short record. */
static void let_time_pass(void)
{
    uint64_t dice = next_random(&seed);
    tf_fake_ticks += dice % 512 == 0 ? dice >> (28 + dice / 512 % 30) : dice >> 58;
}

__attribute__((noinline)) static void play(enum way way, unsigned function, unsigned level)
{
    uintptr_t sp = TF_FRAME_ADDRESS();
    let_time_pass();
    if (way == HOOKS)
        tf_instrument_enter(functions[function]);
    else
        enter(way, (uintptr_t)functions[function], sp);
    for (uint64_t children = level ? next_random(&seed) % (level < 4 ? 5 : 1) : 8000; children--;)
        play(way, (function * 3 + 1 + (unsigned)(next_random(&seed) % 3)) % 40, level + 1);
    let_time_pass();
    if (way == HOOKS)
        tf_instrument_leave(functions[function]);
    else
        leave(way, (uintptr_t)functions[function], sp);
    TF_IN_ORDER();
}

/* The bins, and after them the totals of each path. */
static uint8_t *record(enum way way, uint64_t budget, const char *policy)
{
    seed = 7;
    declined = 0;
    start_recorder(budget, policy);
    play(way, 0, 0);
    uint8_t *result = calloc(budget, 1);
    size_t size = (size_t)tf_buffer.header->bin_count * tf_buffer.bin_size;
    memcpy(result, tf_buffer.bins, size);
    TF_FOR_EACH (struct tf_path, path, tf_self->stored.paths) {
        uint64_t totals[] = {path->calls, path->inclusive, path->exclusive};
        memcpy(result + size, totals, sizeof totals);
        size += sizeof totals;
    }
    return result;
}

START_TEST(all_ways_agree)
{
    static const char *const policies[] = {"duration", "depth", "occurrence", "depth=3,duration"};
    uint64_t budget = _i % 2 ? 256 << 10 : 8 << 20;
    uint8_t *expected = record(GENERAL, budget, policies[_i / 2]);
    unsigned events = declined;
    for (enum way way = FAST; way <= HOOKS; way++) {
        uint8_t *image = record(way, budget, policies[_i / 2]);
        ck_assert_msg(memcmp(image, expected, budget) == 0, "way %d differs", way);
        ck_assert_uint_lt(declined, events / 10);
        free(image);
    }
    free(expected);
}
END_TEST

/* A clock that moves on at each reading once made the retry land in a higher band. */
START_TEST(a_full_bin_is_refilled_without_another_reading)
{
    start_recorder(1 << 20, "duration");
    uint64_t key = (uintptr_t)functions[0];
    for (int i = 0; i < 1000; i++) {
        tf_fake_ticks += 3;
        enter(FAST, key, 4096);
        tf_fake_ticks += 3;
        ck_assert(tf_leave_fast(4096, key));
    }
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("fast");
    TCase *cases = tcase_create("fast path");
    tcase_add_loop_test(cases, all_ways_agree, 0, 8);
    tcase_add_test(cases, a_full_bin_is_refilled_without_another_reading);
    suite_add_tcase(suite, cases);
    return suite;
}
