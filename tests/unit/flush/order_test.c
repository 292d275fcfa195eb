/* Records come back by start, whatever their order in the bins, and in bounded memory. */
#include <stdlib.h>
#include <string.h>

#include "flush/otf2/order.h"
#include "suite.h"

#define BIN_SIZE 256U
#define TABLES_SIZE 8192U
#define MAX_BINS 65536U
#define CHAINS 5U
#define LONGEST_RECORD 32U

static struct {
    uint8_t *bytes;
    struct tf_header *header;
    struct tf_bin *bins[CHAINS];
    uint8_t *cursors[CHAINS];
    uint64_t ends[CHAINS];
    uint64_t count, checksum;
} made;

static void start_image(void)
{
    memset(&made, 0, sizeof made);
    made.bytes = calloc(1, TABLES_SIZE + MAX_BINS * BIN_SIZE);
    made.header = (struct tf_header *)made.bytes;
    *made.header = (struct tf_header){.version = TF_IMAGE_VERSION,
                                      .tables_size = TABLES_SIZE,
                                      .bin_size = BIN_SIZE,
                                      .bin_count = MAX_BINS,
                                      .axes = {.classes = 1, .depths = 1}};
    memcpy(made.header->magic, TF_IMAGE_MAGIC, sizeof made.header->magic);
}

static void put_varint(uint8_t **cursor, uint64_t number)
{
    for (; number > 0x7f; number >>= 7)
        *(*cursor)++ = (uint8_t)(number | 0x80);
    *(*cursor)++ = (uint8_t)number;
}

static uint64_t mix(uint64_t start, uint64_t end, uint64_t region)
{
    return (start * 0x9e3779b97f4a7c15U ^ end) * (2 * region + 1);
}

static void add_call(unsigned chain, uint64_t start, uint64_t end)
{
    if (!made.bins[chain] ||
        made.cursors[chain] + LONGEST_RECORD > (uint8_t *)made.bins[chain] + BIN_SIZE) {
        uint32_t index = made.header->bins_used++;
        if (index >= MAX_BINS)
            ck_abort();
        made.bins[chain] = (struct tf_bin *)(made.bytes + TABLES_SIZE + (size_t)index * BIN_SIZE);
        *made.bins[chain] = (struct tf_bin){.next = index + 1, .base = end, .serial = index};
        made.cursors[chain] = made.bins[chain]->records;
        made.ends[chain] = end;
    }
    uint64_t region = made.count++ % 100;
    *made.cursors[chain]++ = TF_KIND_CALL << 3;
    put_varint(&made.cursors[chain], tf_zigzag((int64_t)(end - made.ends[chain])));
    put_varint(&made.cursors[chain], end - start);
    put_varint(&made.cursors[chain], 1);
    put_varint(&made.cursors[chain], region);
    made.ends[chain] = end;
    made.checksum += mix(start, end, region);
}

/* Returns the most memory that the pool took. */
static size_t read_back(uint32_t run_length)
{
    struct tf_image image;
    struct tf_order order;
    ck_assert_ptr_null(tf_image_open(&image, made.bytes, TABLES_SIZE + MAX_BINS * BIN_SIZE));
    tf_order_start(&order, &image, (struct tf_bin_list){0, made.header->bins_used}, run_length);
    uint64_t count = 0, checksum = 0, last = 0;
    bool sorted = true;
    for (struct tf_batch batch; tf_order_next(&order, &batch);) {
        sorted &= !count || tf_batch_item(&batch, 0)->start > last;
        for (size_t i = 0; i < batch.count; i++, count++) {
            const struct tf_item *item = tf_batch_item(&batch, i);
            sorted &= item->start >= last;
            last = item->start;
            checksum += mix(item->start, item->end, item->what);
        }
    }
    ck_assert(sorted && !order.failed && !image.damage);
    ck_assert_uint_eq(count, made.count);
    ck_assert_uint_eq(checksum, made.checksum);
    size_t memory = order.pool.capacity + order.ready.capacity + order.keys.capacity;
    tf_order_free(&order);
    free(made.bytes);
    return memory;
}

START_TEST(any_records_come_back_by_start)
{
    static const uint32_t run_lengths[] = {1, 7, TF_RUN_LENGTH};
    unsigned seed = (unsigned)_i;
    start_image();
    uint64_t now = UINT64_C(1) << 50;
    for (int i = 0; i < 60000; i++) {
        now += rand_r(&seed) % 5000 ? (uint64_t)rand_r(&seed) % 20 : UINT64_C(1) << 41;
        uint64_t late = rand_r(&seed) % 100 ? 0 : (uint64_t)rand_r(&seed) % 100000;
        uint64_t span = (uint64_t)rand_r(&seed) % (rand_r(&seed) % 300 ? 50 : 10000000);
        add_call((unsigned)rand_r(&seed) % CHAINS, now - late - span, now - late);
    }
    read_back(run_lengths[_i % 3]);
}
END_TEST

/* Each call ends in another bin, so a plain merge would hold all records at once. */
START_TEST(deep_recursion_takes_little_memory)
{
    enum { DEPTH = 20000, CALLS_AFTER_EACH = 45 };
    start_image();
    uint64_t now = 1;
    for (int round = 0; round < 2; round++) {
        uint64_t first = now;
        now += DEPTH;
        for (uint64_t depth = DEPTH; depth--;) {
            for (int i = 0; i < CALLS_AFTER_EACH; i++, now += 2)
                add_call(0, now, now + 1);
            add_call(0, first + depth, now++);
        }
    }
    ck_assert_uint_lt(read_back(TF_RUN_LENGTH), 6 << 20);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("order");
    TCase *tests = tcase_create("order");
    tcase_add_loop_test(tests, any_records_come_back_by_start, 0, 9);
    tcase_add_test(tests, deep_recursion_takes_little_memory);
    suite_add_tcase(suite, tests);
    return suite;
}
