/* Threads that record while others reduce, sweep, hold and stop. Also built with ThreadSanitizer.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "record/core/entries.h"
#include "record/core/threads.h"
#include "record/core/write.h"
#include "recorder.h"
#include "suite.h"

#define THREADS 6
#define STEPS 20000
#define TIMEOUT_NS 60000000000U

static struct tf_region *step, *inner;
static pthread_barrier_t barrier;

static void start(uint64_t budget, const char *policy)
{
    setenv("TRACEFIT_WINDOWS", "off", 0);
    start_recorder(budget, policy);
    step = define_region("step", TF_CLASS_FUNCTION);
    inner = define_region("inner", TF_CLASS_FUNCTION);
}

static void do_steps(uint64_t seed, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        enter_after(1, step);
        enter_after(1, inner);
        leave_after(UINT64_C(1) << __builtin_ctzll(next_random(&seed) | 1 << 20), inner);
        leave_after(1, step);
    }
}

static void *work(void *seed)
{
    tf_fake_ticks = 1000;
    /* All at once, so that they race to define it. */
    const struct tf_region *shared = define_region("shared", TF_CLASS_USER);
    if (shared != define_region("shared", TF_CLASS_USER))
        abort();
    do_steps((uintptr_t)seed, 1);
    pthread_barrier_wait(&barrier);
    do_steps((uintptr_t)seed, STEPS - 1);
    return NULL;
}

static void start_threads(pthread_t *threads, unsigned count, void *(*run)(void *))
{
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (uintptr_t i = 0; i < count; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run, (void *)i), 0);
    pthread_barrier_wait(&barrier);
}

static void join_threads(const pthread_t *threads, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    ck_assert_pstr_eq(broken_invariant(), NULL);
}

static uint64_t calls_of(const struct tf_region *region)
{
    uint64_t calls = 0;
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)
        TF_FOR_EACH (struct tf_path, path, thread->paths)
            calls += path->region == tf_ref_of(region) ? path->calls : 0;
    return calls;
}

static void assert_inner_calls_have_their_steps(void)
{
    size_t count;
    struct kept *records = read_records(&count);
    ck_assert_uint_gt(count, 1000);
    for (size_t i = 0; i < count; i++)
        if (records[i].record.fields[0] == inner->id &&
            (!i || records[i - 1].record.end != records[i].record.end + 1))
            ck_abort_msg("record %zu has lost its caller", i);
    free(records);
}

START_TEST(threads_reduce_each_others_bins)
{
    static const char *const policies[] = {"duration", "occurrence", "duration=2ns,depth"};
    start(256 << 10, policies[_i]);
    pthread_t threads[THREADS];
    start_threads(threads, THREADS, work);
    for (int i = 0; i < 50; i++) {
        ck_assert(tf_threads_hold(TIMEOUT_NS));
        const char *fault = broken_invariant();
        tf_threads_release();
        ck_assert_pstr_eq(fault, NULL);
        tf_sleep_ns(100000);
    }
    join_threads(threads, THREADS);
    ck_assert_uint_gt(tf_buffer.header->step_count, 0);
    ck_assert_uint_eq(calls_of(step), THREADS * STEPS);
    ck_assert_uint_eq(calls_of(inner), THREADS * STEPS);
    assert_inner_calls_have_their_steps();
}
END_TEST

#define SHARED_STEPS 1500U
#define CALLS_IN_STEP 80U

/* Windows need one clock for all threads, which goes on while one of them waits for the lock. */
static void pass(uint64_t ticks)
{
    __atomic_add_fetch(&tf_shared_fake_ticks, ticks, __ATOMIC_SEQ_CST);
}

static uint64_t starts[THREADS + 1][SHARED_STEPS * CALLS_IN_STEP];

static void do_steps_on_one_clock(void)
{
    for (unsigned i = 0; i < SHARED_STEPS * CALLS_IN_STEP; i++) {
        if (i % CALLS_IN_STEP == 0)
            pass(2), enter_after(0, step);
        pass(2), enter_after(0, inner);
        starts[tf_self->stored.index][i] = tf_self->stored.top->start;
        pass(8), leave_after(0, inner);
        if ((i + 1) % CALLS_IN_STEP == 0)
            pass(2), leave_after(0, step);
    }
}

static void *work_on_one_clock(void *unused)
{
    (void)unused;
    pass(2), enter_after(0, define_region("thread", TF_CLASS_USER));
    pthread_barrier_wait(&barrier);
    do_steps_on_one_clock();
    return NULL;
}

static void count_in_windows(const struct kept *kept, void *count)
{
    *(uint64_t *)count +=
        kept->record.fields[0] == inner->id && overlaps_window(kept->start, kept->start);
}

START_TEST(a_window_has_the_calls_of_all_threads)
{
    setenv("TRACEFIT_WINDOWS", "auto", 1);
    start(1 << 20, "duration");
    tf_shared_fake_ticks = tf_fake_ticks;
    pthread_t threads[THREADS];
    start_threads(threads, THREADS, work_on_one_clock);
    do_steps_on_one_clock();
    join_threads(threads, THREADS);
    ck_assert_uint_gt(tf_buffer.header->step_count, 0);
    uint64_t made = 0, kept = 0;
    for (unsigned thread = 0; thread <= THREADS; thread++)
        for (unsigned i = 0; i < SHARED_STEPS * CALLS_IN_STEP; i++)
            made += overlaps_window(starts[thread][i], starts[thread][i]);
    each_record(count_in_windows, &kept);
    ck_assert_uint_eq(kept, made);
    ck_assert_uint_gt(kept, 10000);
}
END_TEST

#define TEAM 24U

/* One thread at a time, so that a call's length is its own. */
static void *work_in_turns(void *seed)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    uint64_t dice = (uintptr_t)seed;
    for (unsigned round = 0; round < 300; round++) {
        pthread_barrier_wait(&barrier);
        pthread_mutex_lock(&turn);
        for (unsigned i = 0; i < 200; i++) {
            pass(2), enter_after(0, inner);
            pass(UINT64_C(4) << __builtin_ctzll(next_random(&dice) | 1 << 12)),
                leave_after(0, inner);
        }
        pthread_mutex_unlock(&turn);
    }
    return NULL;
}

START_TEST(windows_of_many_threads_cost_no_more_resolution)
{
    unsigned bands[2];
    for (int i = 0; i < 2; i++) {
        setenv("TRACEFIT_WINDOWS", i ? "auto" : "off", 1);
        start(2 << 20, "duration");
        tf_shared_fake_ticks = tf_fake_ticks;
        pthread_t threads[TEAM];
        start_threads(threads, TEAM, work_in_turns);
        for (unsigned round = 1; round < 300; round++)
            pthread_barrier_wait(&barrier);
        join_threads(threads, TEAM);
        bands[i] = tf_buffer.header->cut.band;
    }
    ck_assert_ptr_nonnull(windows_table());
    ck_assert_uint_le(bands[1], bands[0] + 1);
}
END_TEST

START_TEST(nothing_changes_after_the_stop)
{
    start(256 << 10, "duration");
    pthread_t threads[THREADS];
    start_threads(threads, THREADS, work);
    ck_assert(tf_threads_stop(TIMEOUT_NS));
    uint64_t calls = calls_of(step);
    join_threads(threads, THREADS);
    ck_assert_uint_eq(calls_of(step), calls);
}
END_TEST

static void *open_bins_and_sleep(void *unused)
{
    (void)unused;
    tf_fake_ticks = 1000;
    for (unsigned band = 0; band < 6; band++) {
        enter_after(1, inner);
        leave_after(UINT64_C(1) << band, inner);
    }
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

START_TEST(a_sleeping_threads_dead_bins_are_taken_back)
{
    enum { SLEEPERS = 12 };
    start(256 << 10, "duration");
    pthread_t threads[SLEEPERS];
    start_threads(threads, SLEEPERS, open_bins_and_sleep);
    ck_assert_uint_ge(tf_buffer.open_count, SLEEPERS * 5);
    for (int i = 0; i < 300000; i++) {
        enter_after(1, step);
        leave_after(1000, step);
    }
    ck_assert_uint_eq(tf_buffer.open_count, tf_self->writer.open_count);
    pthread_barrier_wait(&barrier);
    join_threads(threads, SLEEPERS);
}
END_TEST

/* For the calling thread. Check runs each test in a process of its own. */
static void filter_call(unsigned number, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

START_TEST(without_membarrier_a_sweep_neither_sleeps_nor_takes_bins)
{
    enum { SLEEPERS = 12 };
    start(256 << 10, "duration");
    pthread_t threads[SLEEPERS];
    start_threads(threads, SLEEPERS, open_bins_and_sleep);
    uint32_t theirs = tf_buffer.open_count;
    filter_call(SYS_membarrier, SECCOMP_RET_ERRNO | ENOSYS);
    ck_assert(tf_threads_hold(TIMEOUT_NS));
    tf_threads_release();
    filter_call(SYS_nanosleep, SECCOMP_RET_TRAP);
    for (int i = 0; i < 300000; i++) {
        enter_after(1, step);
        leave_after(1000, step);
    }
    ck_assert_uint_gt(tf_buffer.header->step_count, 0);
    ck_assert_uint_eq(tf_buffer.open_count, theirs + tf_self->writer.open_count);
    ck_assert_uint_eq(calls_of(step), 300000);
    pthread_barrier_wait(&barrier);
    join_threads(threads, SLEEPERS);
}
END_TEST

START_TEST(threads_that_take_turns_get_their_entries_apart)
{
    enum { ENTRIES = 1000 };
    start(32 << 20, "duration");
    struct tf_thread_state *locals[] = {tf_location_new(TF_THREAD_PROGRAM),
                                        tf_location_new(TF_THREAD_PROGRAM)};
    uint32_t used = tf_buffer.header->tables_used;
    char *previous[] = {NULL, NULL};
    unsigned neighbours = 0;
    for (unsigned i = 0; i < ENTRIES; i++) {
        char *entry = tf_entry_alloc(locals[i % 2], TF_NEED_PATH);
        ck_assert_int_eq(entry[0]++, 0);
        neighbours += entry + 64 == previous[i % 2];
        previous[i % 2] = entry;
    }
    ck_assert_uint_gt(neighbours, ENTRIES * 9 / 10);
    ck_assert_uint_lt(tf_buffer.header->tables_used - used, ENTRIES * 64 * 5 / 4);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("threads");
    TCase *cases = tcase_create("stress");
    tcase_add_loop_test(cases, threads_reduce_each_others_bins, 0, 3);
    tcase_add_test(cases, a_window_has_the_calls_of_all_threads);
    tcase_add_test(cases, windows_of_many_threads_cost_no_more_resolution);
    tcase_add_test(cases, nothing_changes_after_the_stop);
    tcase_add_test(cases, a_sleeping_threads_dead_bins_are_taken_back);
    tcase_add_test(cases, without_membarrier_a_sweep_neither_sleeps_nor_takes_bins);
    tcase_add_test(cases, threads_that_take_turns_get_their_entries_apart);
    suite_add_tcase(suite, cases);
    return suite;
}
