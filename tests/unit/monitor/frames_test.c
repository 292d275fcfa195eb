/* Follows the real stack of a blocked thread, and holds the result to what the compiler knows. */
#include "monitor/stacks/frames.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "loader/scan.h"
#include "monitor/stacks/blocked.h"
#include "monitor/stacks/machine.h"
#include "recorder.h"
#include "suite.h"

#define CALLED __attribute__((noinline))

enum { INNER, REALIGNED, VARIABLE, OUTER, FUNCTION_N };

#define MOST_FRAMES 64U

static uintptr_t cfas[FUNCTION_N], return_addresses[FUNCTION_N];
static int channel[2];
static uint32_t tid;
static volatile size_t size = 1000;
static char *volatile escaped;

#define NOTE(which)                                                                                \
    (return_addresses[which] = (uintptr_t)__builtin_return_address(0),                             \
     cfas[which] = (uintptr_t)__builtin_dwarf_cfa())

CALLED static long inner(char *byte)
{
    NOTE(INNER);
    TF_RELEASE(tid, (uint32_t)tf_tid());
    return read(channel[0], byte, 1) + 1;
}

CALLED static long realigned(void)
{
    _Alignas(128) char bytes[128];
    char more[size];
    memset(escaped = more, 0, size);
    NOTE(REALIGNED);
    return inner(bytes) + 1;
}

CALLED static long variable(void)
{
    char bytes[size];
    memset(escaped = bytes, 0, size);
    NOTE(VARIABLE);
    return realigned() + 1;
}

static void *outer(void *unused)
{
    NOTE(OUTER);
    return variable() ? unused : escaped;
}

static pthread_t thread;
static struct tf_stack_copy stack;

static void block_thread(void)
{
    start_recorder(1 << 20, "duration");
    tf_modules_scan();
    ck_assert_int_eq(pipe(channel), 0);
    ck_assert_int_eq(pthread_create(&thread, NULL, outer, NULL), 0);
    while (!TF_ACQUIRE(tid))
        usleep(1000);
    /* It may block for a page on its way. */
    for (unsigned same = 0; TF_CAN_UNWIND && same < 5; usleep(1000)) {
        uint64_t cpu = tf_cpu_ns_of_thread((int)tid);
        same = tf_blocked_stack(tid, &stack, &(long){0}) && cpu == tf_cpu_ns_of_thread((int)tid)
                   ? same + 1
                   : 0;
    }
}

static void end_thread(void)
{
    ck_assert_int_eq(write(channel[1], "", 1), 1);
    pthread_join(thread, NULL);
}

START_TEST(frames_of_every_shape_are_followed)
{
    ck_assert(tf_blocked_stack(tid, &stack, &(long){0}) == TF_CAN_UNWIND);
    struct tf_stack_frame frames[MOST_FRAMES];
    unsigned count = TF_CAN_UNWIND ? tf_frames_of(&stack, frames, MOST_FRAMES) : 0, found = 0;
    for (unsigned i = 1; i < count && found < FUNCTION_N; i++) {
        if (frames[i].pc + 1 != return_addresses[found])
            continue;
        /* The compiler's own answer is for the copy of the frame that it has realigned. */
        ck_assert(frames[i - 1].cfa == cfas[found] || found == REALIGNED);
        ck_assert_uint_lt(frames[i].pc - frames[i].function, frames[i].size);
        found++;
    }
    ck_assert_uint_eq(found, TF_CAN_UNWIND ? FUNCTION_N : 0);
}
END_TEST

START_TEST(a_torn_or_short_copy_ends_the_walk)
{
    static uintptr_t words[512];
    size_t count = stack.count < 512 ? stack.count : 512;
    uint64_t seed = 1;
    for (unsigned round = 0; round < 2000 && count; round++) {
        memcpy(words, stack.words, count * sizeof *words);
        for (unsigned i = 0; i < 100; i++)
            words[next_random(&seed) % count] =
                i % 2 ? next_random(&seed) : stack.pc + next_random(&seed) % 200000 - 100000;
        struct tf_stack_copy torn = {stack.pc + next_random(&seed) % 100000,
                                     stack.sp,
                                     round % 2 ? stack.sp + next_random(&seed) % 4096 : 0,
                                     words,
                                     next_random(&seed) % count,
                                     false};
        struct tf_stack_frame frames[MOST_FRAMES];
        unsigned depth = tf_frames_of(&torn, frames, MOST_FRAMES);
        ck_assert(depth >= 1 && depth <= MOST_FRAMES);
        for (unsigned i = 1; i < depth; i++)
            ck_assert_uint_ge(frames[i].cfa, frames[i - 1].cfa);
    }
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("frames");
    TCase *cases = tcase_create("frames");
    tcase_set_timeout(cases, 120);
    tcase_add_checked_fixture(cases, block_thread, end_thread);
    tcase_add_test(cases, frames_of_every_shape_are_followed);
    tcase_add_test(cases, a_torn_or_short_copy_ends_the_walk);
    suite_add_tcase(suite, cases);
    return suite;
}
