/* Long records read back as they were written, with numbers of every length and in full bins; and
 * the slots that bins are opened in. */
#include "hooks/hook.h"
#include "record/core/write.h"
#include "recorder.h"
#include "suite.h"

#define RECORDS 20000U

static struct tf_record written[RECORDS];

/* Near a power of two, where the length of a number changes. */
static uint64_t awkward_number(uint64_t *seed, unsigned bits)
{
    uint64_t dice = next_random(seed), power = UINT64_C(1) << dice % bits;
    return dice >> 8 & 1 ? power - (dice >> 9 & 1) : next_random(seed) & (2 * power - 1);
}

static void compare(const struct kept *kept, void *count)
{
    const struct tf_record *found = &kept->record;
    ck_assert_uint_lt(found->fields[0], RECORDS);
    const struct tf_record *wanted = &written[found->fields[0]];
    ck_assert_uint_eq(found->kind, wanted->kind);
    ck_assert_uint_eq(found->end, wanted->end);
    ck_assert_uint_eq(found->span, wanted->span);
    ck_assert_uint_eq(found->count, wanted->count);
    ck_assert_mem_eq(found->fields, wanted->fields, wanted->count * sizeof(uint64_t));
    ++*(unsigned *)count;
}

START_TEST(long_records_read_back)
{
    uint64_t seed = 1 + (uint64_t)_i;
    start_recorder_with_bins(8 << 20, TF_MIN_BIN_SIZE << _i, "duration");
    struct tf_thread_state *state = tf_hook_begin(1);
    for (unsigned i = 0; i < RECORDS; i++) {
        struct tf_record *record = &written[i];
        *record = (struct tf_record){awkward_number(&seed, 64),
                                     awkward_number(&seed, 64),
                                     TF_KIND_MARKER,
                                     1 + i % TF_MAX_FIELDS,
                                     {i}};
        for (unsigned field = 1; field < record->count; field++)
            record->fields[field] = i % 3 ? awkward_number(&seed, 64) : UINT64_MAX;
        ck_assert(tf_stream_write(state, TF_STREAM_METRIC, i % 2, record));
    }
    tf_hook_end(state);
    unsigned count = 0;
    each_record(compare, &count);
    ck_assert_uint_eq(count, RECORDS);
    ck_assert_pstr_eq(broken_invariant(), NULL);
}
END_TEST

/* Any slot gives the same image, so only this notices if the assembly's guess stops being right. */
START_TEST(calls_get_the_slot_that_the_fast_path_tries_first)
{
    start_recorder(8 << 20, "duration");
    struct tf_thread_state *state = tf_hook_begin(1);
    for (unsigned band = 0; band < 20; band++)
        tf_stream_write(state, TF_STREAM_METRIC, band, &(struct tf_record){.kind = TF_KIND_MARKER});
    tf_hook_end(state);
    for (unsigned band = 0; band < 20; band++) {
        const struct tf_region *region =
            define_region((char[]){(char)('a' + band), 0}, TF_CLASS_FUNCTION);
        enter_after(1, region);
        leave_after(UINT64_C(1) << band, region);
        ck_assert_uint_eq(state->slot_of[TF_FIRST_CALL_ROW * TF_BANDS + band], band + 1);
    }
    ck_assert_pstr_eq(broken_invariant(), NULL);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("records");
    TCase *cases = tcase_create("records");
    tcase_add_loop_test(cases, long_records_read_back, 0, 3);
    tcase_add_test(cases, calls_get_the_slot_that_the_fast_path_tries_first);
    tcase_set_timeout(cases, 60);
    suite_add_tcase(suite, cases);
    return suite;
}
