/* The arithmetic and the containers behind the analysis commands. */
#include <math.h>
#include <stdlib.h>

#include "common/bitset.h"
#include "common/memory.h"
#include "common/sorter.h"
#include "common/text.h"
#include "flush/job/efficiency.h"
#include "monitor/series/rows.h"
#include "suite.h"

#define ASSERT_CLOSE(a, b) ck_assert_double_eq_tol(a, b, 1e-12)

static struct tf_efficiency rate(const struct tf_rank_time *ranks, size_t count, double node)
{
    struct tf_cpu_time all = {0};
    for (size_t i = 0; i < count; i++) {
        struct tf_cpu_time time = tf_cpu_time_of(&ranks[i]);
        tf_cpu_time_merge(&all, &time);
    }
    return tf_efficiency_of(&all, node);
}

START_TEST(imbalance_and_transfer)
{
    /* Two nodes, with a mean of 70 and of 30 outside MPI. The last rank ends early. */
    const struct tf_rank_time ranks[] = {
        {.main = {80, 20}}, {.main = {60, 40}}, {.main = {40, 60}}, {.main = {20, 5}}};
    struct tf_efficiency efficiency = rate(ranks, 4, 70);
    ASSERT_CLOSE(efficiency.parallel, 0.5);
    ASSERT_CLOSE(efficiency.mpi_parallel, 0.5);
    ASSERT_CLOSE(efficiency.mpi_communication, 0.8);
    ASSERT_CLOSE(efficiency.mpi_load_balance, 50.0 / 80);
    ASSERT_CLOSE(efficiency.mpi_in_node, 70.0 / 80);
    ASSERT_CLOSE(efficiency.mpi_between_nodes, 50.0 / 70);
    ASSERT_CLOSE(efficiency.openmp_parallel, 1);
}

START_TEST(hybrid)
{
    /* Of 400: useful 220, MPI 10, imbalance 40, scheduling 10, and so 120 idle, 30 of it in MPI. */
    const struct tf_rank_time rank = {{80, 10, 6, 4}, {140, 0, 34, 6}, 3};
    struct tf_efficiency efficiency = rate(&rank, 1, 0);
    ASSERT_CLOSE(efficiency.parallel, 220.0 / 400);
    ASSERT_CLOSE(efficiency.mpi_parallel, 0.9);
    ASSERT_CLOSE(efficiency.openmp_parallel, 220.0 / 360);
    ASSERT_CLOSE(efficiency.openmp_serialisation, 220.0 / 310);
    ASSERT_CLOSE(efficiency.openmp_load_balance, 310.0 / 350);
    ASSERT_CLOSE(efficiency.openmp_scheduling, 350.0 / 360);
    ASSERT_CLOSE(rate(NULL, 0, 0).parallel, 1);
}

/* Many are 0, since that is where a ratio is not defined. */
static double draw(unsigned *seed)
{
    return rand_r(seed) % 3 ? rand_r(seed) % 1000 : 0;
}

START_TEST(factors_multiply_to_their_parent)
{
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct tf_cpu_time all = {0}, nodes[2] = {0};
        double useful = 0;
        for (int ranks = rand_r(&seed) % 6; ranks > 0; ranks--) {
            struct tf_rank_time rank = {.worker_count = rand_r(&seed) % 4};
            for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++) {
                rank.main[activity] = draw(&seed);
                rank.workers[activity] = rank.worker_count * draw(&seed);
            }
            struct tf_cpu_time time = tf_cpu_time_of(&rank);
            tf_cpu_time_merge(&all, &time);
            tf_cpu_time_merge(&nodes[rand_r(&seed) % 2], &time);
            useful += rank.main[TF_ACTIVITY_USEFUL] + rank.workers[TF_ACTIVITY_USEFUL];
        }
        struct tf_efficiency of =
            tf_efficiency_of(&all, fmax(tf_outside_mpi(&nodes[0]), tf_outside_mpi(&nodes[1])));
        ck_assert_double_eq_tol(of.parallel * all.cpus * all.elapsed, useful, 1e-6);
        ASSERT_CLOSE(of.parallel, of.mpi_parallel * of.openmp_parallel);
        ASSERT_CLOSE(of.mpi_parallel, of.mpi_communication * of.mpi_load_balance);
        ASSERT_CLOSE(of.mpi_load_balance, of.mpi_in_node * of.mpi_between_nodes);
        ASSERT_CLOSE(of.openmp_parallel,
                     of.openmp_serialisation * of.openmp_load_balance * of.openmp_scheduling);
    }
}

START_TEST(cxx_names_keep_their_own_name)
{
    static const char *const names[][2] = {
        {"void LAMMPS_NS::PairLJCutOpt::eval<1, 0, std::vector<std::pair<int, int> > >(int) const",
         "LAMMPS_NS::PairLJCutOpt::eval<>"},
        {"gmx::(anonymous namespace)::detail::LegacySimulatorData::Impl::compute_forces(int)",
         "...Impl::compute_forces"},
        {"std::basic_ostream<char>& std::operator<< <std::char_traits<char> >(char const*)",
         "std::operator<<<>"},
        {"bool Mesh<Point<double, ((3)>(2))>, Allocator>::operator<(Mesh const&) const",
         "Mesh<>::operator<"},
        {"app::physics::solve(Grid<double>&)::{lambda(int)#2}::operator()(int) const",
         "...solve::{lambda#2}::operator()"},
        {"omp for @ void hydro::Domain<double, Layout>::advance_all<true>(int):120",
         "omp for @ ...advance_all<>:120"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct tf_phrase name = tf_short_name(names[i][0], 34);
        ck_assert_str_eq(name.text, names[i][1]);
    }
}

static int by_start(const void *left, const void *right)
{
    const struct tf_interval *const *a = left, *const *b = right;
    TF_ORDER_BY((*a)->start, (*b)->start);
    return 0;
}

/* Far more intervals than rows. Function 99 is heavy in the last tenth only. */
START_TEST(intervals_merge_evenly)
{
    enum { TICKS = 5000, LATE = 4500 };
    size_t size, count = 0;
    struct tf_series plan = tf_rows_plan((size_t)8192 << (3 * _i), &size);
    ck_assert_uint_le(size, (size_t)8192 << (3 * _i));
    struct tf_series *series = tf_allocate(size, 1);
    struct tf_rows rows;
    *series = plan;
    tf_rows_init(&rows, series);
    for (uint64_t tick = 0; tick < TICKS; tick++) {
        struct tf_interval *row = tf_rows_open(&rows);
        row->start = tick;
        tf_lanes_of(row)[plan.lanes - 1].time[TF_ACTIVITY_MPI] = 1;
        for (uint32_t region = 0; region < 50; region++)
            tf_rows_offer(series, row, (struct tf_share){region, (float)(region + 1), 2});
        tf_rows_offer(series, row, (struct tf_share){99, tick >= LATE ? 1e4F : 0, 1});
        tf_rows_publish(&rows, tick + 1);
    }
    const struct tf_interval *sorted[TF_SERIES_MAX_ROWS];
    for (size_t i = 0; i < plan.rows; i++) {
        sorted[count] = (void *)((char *)(series + 1) + i * tf_series_row_size(series));
        count += sorted[count]->end != 0;
    }
    ck_assert_uint_eq(count, plan.rows - 2);
    qsort(sorted, count, sizeof(void *), by_start);
    uint64_t reached = 0;
    float late_calls = 0;
    for (size_t i = 0; i < count; reached = sorted[i++]->end) {
        const struct tf_share *shares = tf_shares_of(series, sorted[i]);
        uint64_t length = sorted[i]->end - sorted[i]->start;
        ck_assert_uint_eq(sorted[i]->start, reached);
        ck_assert_uint_le(length, 3 * TICKS / count);
        ck_assert_float_eq(tf_lanes_of(sorted[i])[plan.lanes - 1].time[TF_ACTIVITY_MPI],
                           (float)length);
        if (shares->region == 99)
            late_calls += shares++->calls;
        ck_assert_uint_eq(shares->region, 49);
        ck_assert_float_eq(shares->calls, (float)(2 * length));
    }
    ck_assert_uint_eq(reached, TICKS);
    ck_assert_float_eq(late_calls, TICKS - LATE);
    free(series);
}

static int by_number(const void *left, const void *right)
{
    TF_ORDER_BY(*(const uint64_t *)left, *(const uint64_t *)right);
    return 0;
}

/* In memory, in a few runs, and in more runs than the memory has items. */
START_TEST(sorter_sorts)
{
    static const size_t memory[] = {1 << 20, 8000, 80};
    enum { PRIME = 10007 };
    struct tf_sorter *sorter = tf_sorter_new(sizeof(uint64_t), by_number, memory[_i]);
    for (uint64_t i = 0; i < PRIME; i++)
        tf_sorter_add(sorter, &(uint64_t){i * 4321 % PRIME});
    uint64_t expected = 0;
    for (const uint64_t *next; (next = tf_sorter_peek(sorter)) && *next == expected; expected++)
        tf_sorter_pop(sorter);
    ck_assert_uint_eq(expected, PRIME);
    ck_assert_ptr_null(tf_sorter_peek(sorter));
    tf_sorter_free(sorter);
}

START_TEST(bits_outlast_their_cache)
{
    struct tf_bitset *bits = tf_bitset_new();
    for (uint64_t i = 0; i < 5000; i++)
        tf_bitset_add(bits, i * 9973);
    for (uint64_t i = 0; i < 5000; i++)
        ck_assert(tf_bitset_has(bits, i * 9973) && !tf_bitset_has(bits, i * 9973 + 1));
    tf_bitset_free(bits);
}

static void assert_phrase(struct tf_phrase phrase, const char *expected)
{
    ck_assert_str_eq(phrase.text, expected);
}

START_TEST(figures_and_names)
{
    assert_phrase(tf_time(999.7), "1.00 us");
    assert_phrase(tf_time(6.5 * 3600e9), "6 h 30 min");
    assert_phrase(tf_count(1002003), "1,002,003");
    assert_phrase(tf_short_name("Mesh::solve(std::vector<int>) const", 20), "Mesh::solve");
    assert_phrase(tf_short_name("omp for @ solve(Mesh const&):120", 20), "omp for @ solve:120");
    assert_phrase(tf_short_name("omp for @ solve_it_all(int):120", 16), "omp ...t_all:120");
    assert_phrase(tf_short_name("omp for @ libgromacs_mpi.so.7+0xc05281", 30),
                  "omp for @ ...mpi.so.7+0xc05281");
    assert_phrase(tf_short_name("aaaä_long_name_äzzzz", 12), "aaa...zzzz");
    assert_phrase(tf_short_name("a\033\xff", 12), "a??");
}

Suite *make_suite(void)
{
    Suite *suite = suite_create("analysis");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, imbalance_and_transfer);
    tcase_add_test(tests, hybrid);
    tcase_add_test(tests, factors_multiply_to_their_parent);
    tcase_add_test(tests, cxx_names_keep_their_own_name);
    tcase_add_loop_test(tests, intervals_merge_evenly, 0, 3);
    tcase_add_loop_test(tests, sorter_sorts, 0, 3);
    tcase_add_test(tests, bits_outlast_their_cache);
    tcase_add_test(tests, figures_and_names);
    suite_add_tcase(suite, tests);
    return suite;
}
