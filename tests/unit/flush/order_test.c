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
    bool short_form;    /* where it fits */
    uint64_t base_lead; /* how long before its first end a bin's base is */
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

static unsigned band_of(unsigned chain)
{
    return 3 * chain + 2;
}

/* Its length, or 0 if the call does not fit the short form. */
static size_t encode_short(uint8_t *to, unsigned chain, uint64_t distance, uint64_t span,
                           uint64_t region)
{
    unsigned span_bits = band_of(chain) + 1;
    if (distance >> 24 || span >> span_bits)
        return 0;
    uint64_t word = (((distance << span_bits | span) << 8 | region) << 2 | 1) << 3;
    size_t length = 1;
    while (word >> 8 * length)
        length++;
    word |= length;
    memcpy(to, &word, length);
    return length;
}

static size_t encode_long(uint8_t *to, uint64_t distance, uint64_t span, uint64_t region)
{
    uint8_t *cursor = to;
    *cursor++ = TF_KIND_CALL << 3;
    put_varint(&cursor, tf_zigzag((int64_t)distance));
    put_varint(&cursor, span);
    put_varint(&cursor, 1);
    put_varint(&cursor, region);
    return (size_t)(cursor - to);
}

static void open_bin(unsigned chain, uint64_t base)
{
    uint32_t index = made.header->bins_used++;
    if (index >= MAX_BINS)
        ck_abort();
    made.bins[chain] = (struct tf_bin *)(made.bytes + TABLES_SIZE + (size_t)index * BIN_SIZE);
    *made.bins[chain] = (struct tf_bin){
        .next = index + 1, .partition = (uint16_t)band_of(chain), .base = base, .serial = index};
    made.cursors[chain] = made.bins[chain]->records;
    made.ends[chain] = base;
}

/* It fills bins to their last byte, which leaves some without the zero. */
static void add_call(unsigned chain, uint64_t start, uint64_t end)
{
    uint8_t record[LONGEST_RECORD];
    uint64_t region = made.count++ % 100;
    size_t length;
    for (;; open_bin(chain, end - made.base_lead)) {
        uint64_t distance = end - made.ends[chain];
        length = made.short_form ? encode_short(record, chain, distance, end - start, region) : 0;
        if (!length)
            length = encode_long(record, distance, end - start, region);
        if (made.bins[chain] &&
            made.cursors[chain] + length <= (uint8_t *)made.bins[chain] + BIN_SIZE)
            break;
    }
    made.cursors[chain] = mempcpy(made.cursors[chain], record, length);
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

/* The earliest start of a bin is found from its first records alone, unless it has a long one.
 * Batches end only now and then, so a start that is missed shows in the order of the bins. */
START_TEST(bins_of_short_records_are_ordered_by_their_earliest_start)
{
    unsigned seed = (unsigned)_i;
    start_image();
    made.short_form = true;
    made.base_lead = _i % 2 ? 0 : 40;
    uint64_t now = UINT64_C(1) << (_i % 3 ? 40 : 62);
    static uint64_t starts[MAX_BINS];
    memset(starts, 0xff, sizeof starts);
    for (int i = 0; i < 100000; i++) {
        unsigned chain = (unsigned)rand_r(&seed) % CHAINS;
        uint64_t longest = (UINT64_C(2) << band_of(chain)) - 1;
        uint64_t span = rand_r(&seed) % 20 ? (uint64_t)rand_r(&seed) % 4 : longest;
        uint64_t late = rand_r(&seed) % 1000 ? 0 : (uint64_t)rand_r(&seed) % 100000;
        now += (uint64_t)rand_r(&seed) % 4;
        add_call(chain, now - late - span, now - late);
        uint32_t bin = made.bins[chain]->serial;
        starts[bin] = MIN(starts[bin], now - late - span);
    }
    uint32_t count = made.header->bins_used, first = 0;
    for (uint32_t i = 0; i < count; i++)
        first = starts[i] < starts[first] ? i : first;

    struct tf_image image;
    struct tf_order order;
    ck_assert_ptr_null(tf_image_open(&image, made.bytes, TABLES_SIZE + MAX_BINS * BIN_SIZE));
    tf_order_start(&order, &image, (struct tf_bin_list){0, count}, TF_RUN_LENGTH);
    tf_order_free(&order);
    for (uint32_t i = 1, bin = first; i < count; i++, bin = tf_image_bin(&image, bin)->next)
        ck_assert_uint_le(starts[bin], starts[tf_image_bin(&image, bin)->next]);
    for (uint32_t i = 0; i < count; i++)
        tf_image_bin(&image, i)->next = i + 1;
    read_back(TF_RUN_LENGTH);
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
    tcase_add_loop_test(tests, bins_of_short_records_are_ordered_by_their_earliest_start, 0, 6);
    tcase_add_test(tests, deep_recursion_takes_little_memory);
    suite_add_tcase(suite, tests);
    return suite;
}
