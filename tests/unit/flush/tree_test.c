/* The collective operations, on every number of ranks up to a few rounds, with sends that block. */
#include <string.h>

#include "flush/collective/ranks.h"
#include "flush/collective/tree.h"
#include "suite.h"

#define MAX_RANKS 35
#define KEYS 7U

static struct tf_tree tree_of(struct tf_transport *transport)
{
    return (struct tf_tree){transport, transport->rank, transport->ranks, false};
}

static void unify_names(struct tf_transport *transport, void *context)
{
    uint32_t *done = context;
    struct tf_tree tree = tree_of(transport);
    struct tf_table table = {.value_size = sizeof(uint64_t)};
    uint32_t key = tree.rank % KEYS;
    static char long_name[200000];
    uint32_t own = tf_table_add(&table, &key, sizeof key);
    uint32_t common = tf_table_add(&table, long_name, sizeof long_name);
    *(uint64_t *)tf_table_value(&table, own) = *(uint64_t *)tf_table_value(&table, common) = 1;
    tf_unify(&tree, &table, tf_combine_sum);

    ck_assert(!tree.failed);
    ck_assert_uint_eq(table.total, 1 + (tree.ranks < KEYS ? tree.ranks : KEYS));
    ck_assert_uint_eq(*(uint64_t *)tf_table_value(&table, common), tree.ranks);
    ck_assert_uint_eq(*(uint64_t *)tf_table_value(&table, own),
                      (tree.ranks - key + KEYS - 1) / KEYS);
    /* Ids follow the ranks that first had each key. */
    ck_assert_uint_eq(tf_table_id(&table, common), 1);
    ck_assert_uint_eq(tf_table_id(&table, own), key ? key + 1 : 0);
    (*done)++;
    tf_table_free(&table);
}

START_TEST(all_ranks_learn_the_same_ids)
{
    uint32_t done = 0;
    ck_assert(tf_run_ranks((uint32_t)_i, TF_FLUSH_STACK_SIZE, unify_names, &done));
    ck_assert_uint_eq(done, (uint32_t)_i);
}
END_TEST

static void expect_next(void *next, const void *item, size_t size)
{
    if (size != sizeof(uint64_t) || *(const uint64_t *)item != (*(uint64_t *)next)++)
        ck_abort();
}

static void funnel_numbers(struct tf_transport *transport, void *next)
{
    struct tf_tree tree = tree_of(transport);
    struct tf_funnel funnel = {&tree, expect_next, next, {0}};
    for (uint64_t i = 0; tree.rank % 3 != 1 && i < 5000; i++) {
        uint64_t number = (tree.rank - (tree.rank + 1) / 3) * UINT64_C(5000) + i;
        tf_funnel_put(&funnel, &number, sizeof number);
    }
    tf_funnel_close(&funnel);
}

START_TEST(a_funnel_keeps_the_order_of_ranks)
{
    uint64_t next = 0;
    ck_assert(tf_run_ranks((uint32_t)_i, TF_FLUSH_STACK_SIZE, funnel_numbers, &next));
    ck_assert_int_eq((int)next, (_i - (_i + 1) / 3) * 5000);
}
END_TEST

struct packet {
    uint32_t from, number;
};

static void read_letter(void *counts, const void *item, size_t size)
{
    const struct packet *packet = item;
    if (size != sizeof *packet || packet->number != ((uint32_t *)counts)[packet->from]++)
        ck_abort();
}

static void write_to_all(struct tf_transport *transport, void *unused)
{
    (void)unused;
    struct tf_tree tree = tree_of(transport);
    struct tf_bytes outbox = {0};
    uint32_t counts[MAX_RANKS] = {0}, expected[MAX_RANKS] = {0};
    for (uint32_t other = 0; other < tree.ranks; other++) {
        for (uint32_t i = 0; i < (tree.rank + 2 * other) % 4; i++)
            tf_post(&outbox, other, &(struct packet){tree.rank, i}, sizeof(struct packet));
        expected[other] = (other + 2 * tree.rank) % 4;
    }
    tf_deliver(&tree, &outbox, read_letter, counts);
    ck_assert_mem_eq(counts, expected, sizeof counts);
}

START_TEST(letters_arrive_in_order)
{
    ck_assert(tf_run_ranks((uint32_t)_i, TF_FLUSH_STACK_SIZE, write_to_all, NULL));
}
END_TEST

static void wait_in_vain(struct tf_transport *transport, void *unused)
{
    transport->receive(transport, 1 - transport->rank, unused, 0);
}

START_TEST(ranks_that_wait_for_each_other_do_not_hang)
{
    ck_assert(!tf_run_ranks(2, TF_FLUSH_STACK_SIZE, wait_in_vain, NULL));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("tree");
    TCase *tests = tcase_create("tree");
    tcase_add_loop_test(tests, all_ranks_learn_the_same_ids, 1, MAX_RANKS);
    tcase_add_loop_test(tests, a_funnel_keeps_the_order_of_ranks, 1, MAX_RANKS);
    tcase_add_loop_test(tests, letters_arrive_in_order, 1, MAX_RANKS);
    tcase_add_test(tests, ranks_that_wait_for_each_other_do_not_hang);
    suite_add_tcase(suite, tests);
    return suite;
}
