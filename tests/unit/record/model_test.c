/* Plays random call trees through every policy, and compares the image with a list of all calls. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "recorder.h"
#include "suite.h"

#define REGIONS 24
#define CALLS 120000
#define SEEDS 4
#define NONE UINT32_MAX

static const char *const policies[] = {
    "occurrence",       "class",          "depth",
    "duration",         "depth,class",    "class,duration",
    "depth=4,duration", "duration=100ns", "duration=60ns,depth=3,class",
};
#define POLICY_COUNT (int)(sizeof policies / sizeof *policies)

static struct call {
    uint64_t start, end, in_children;
    uint32_t parent, region, level;
    bool recursive, kept;
} calls[CALLS];
static uint32_t call_count;

static struct tf_region *regions[REGIONS];
static unsigned open_calls[REGIONS];
static uint64_t seed;
static unsigned deepest;

static void check_after_reduction(void)
{
    static uint32_t generation;
    if (generation != tf_buffer.generation) {
        generation = tf_buffer.generation;
        const char *fault = broken_invariant();
        ck_assert_msg(!fault, "%s", fault);
    }
}

/* Mostly a few ticks, now and then up to 2^30. */
static uint64_t random_gap(void)
{
    uint64_t bits = (uint64_t)__builtin_ctzll(next_random(&seed) | 1 << 15) * 2;
    return 1 + next_random(&seed) % (UINT64_C(4) << bits);
}

static void play(uint32_t parent, uint32_t level)
{
    uint32_t index = call_count++;
    /* Each region calls three others, so that paths repeat; and now and then any at all. */
    uint64_t dice = next_random(&seed);
    uint32_t region = (uint32_t)(parent == NONE || dice % 64 == 0
                                     ? dice / 64 % REGIONS
                                     : (calls[parent].region * 5 + dice / 64 % 3) % REGIONS);
    enter_after(random_gap(), regions[region]);
    calls[index] = (struct call){tf_fake_ticks, 0, 0, parent, region, level, open_calls[region], 0};
    check_after_reduction();

    open_calls[region]++;
    uint64_t children = level < 2 ? 60 : level >= deepest ? 0 : next_random(&seed) % 8 / 3;
    for (; children && call_count < CALLS; children--)
        play(index, level + 1);
    open_calls[region]--;

    leave_after(random_gap(), regions[region]);
    calls[index].end = tf_fake_ticks;
    if (parent != NONE)
        calls[parent].in_children += calls[index].end - calls[index].start;
    check_after_reduction();
}

static void match_records_with_calls(void)
{
    size_t count;
    struct kept *records = read_records(&count);
    struct call *call = calls;
    for (size_t i = 0; i < count; i++) {
        while (call < calls + CALLS - 1 && call->start < records[i].start)
            call++;
        if (call->kept || call->start != records[i].start || call->end != records[i].record.end ||
            regions[call->region]->id != records[i].record.fields[0])
            ck_abort_msg("record %zu is no call, or one that is there already", i);
        call->kept = true;
    }
    free(records);
    ck_assert_uint_gt(count, 0);
}

static bool class_is_dropped(const struct call *call)
{
    return tf_buffer.header->cut.closed_classes >> regions[call->region]->class_ & 1;
}

static void check_timeline(void)
{
    const struct tf_header *header = tf_buffer.header;
    for (const struct call *call = calls; call < calls + CALLS; call++) {
        bool dropped =
            class_is_dropped(call) ||
            (header->cut.depths < header->axes.depths && call->level >= header->cut.depths) ||
            (header->cut.full_time && call->start > header->cut.full_time);
        bool long_enough = call->end - call->start >= UINT64_C(1) << header->cut.band;
        bool promised = long_enough || overlaps_window(call->start, call->end);
        if (dropped ? call->kept : promised && !call->kept)
            ck_abort_msg("call %td is wrongly %s", call - calls, call->kept ? "kept" : "dropped");
        if (call->kept && call->parent != NONE && !calls[call->parent].kept &&
            !class_is_dropped(&calls[call->parent]))
            ck_abort_msg("call %td has lost its caller", call - calls);
    }
}

struct totals {
    uint64_t calls, inclusive, exclusive, calls_from[REGIONS + 1];
};

static unsigned index_of(tf_ref region)
{
    unsigned index = 0;
    while (index < REGIONS && tf_ref_of(regions[index]) != region)
        index++;
    return index;
}

static void check_profile(void)
{
    static struct totals expected[REGIONS], found[REGIONS];
    for (const struct call *call = calls; call < calls + CALLS; call++) {
        struct totals *totals = &expected[call->region];
        totals->calls++;
        totals->calls_from[call->parent == NONE ? REGIONS : calls[call->parent].region]++;
        totals->inclusive += call->recursive ? 0 : call->end - call->start;
        totals->exclusive += call->end - call->start - call->in_children;
    }
    TF_FOR_EACH (struct tf_path, path, tf_self->stored.paths) {
        if (!path->region)
            continue;
        struct totals *totals = &found[index_of(path->region)];
        totals->calls += path->calls;
        totals->inclusive += path->flags & TF_PATH_RECURSIVE ? 0 : path->inclusive;
        totals->exclusive += path->exclusive;
        if (!(path->flags & TF_PATH_FLAT))
            totals->calls_from[index_of(((struct tf_path *)tf_at(path->parent))->region)] +=
                path->calls;
    }
    bool all_on_paths = !tf_buffer.header->limits[TF_LIMIT_PATHS];
    for (unsigned region = 0; region < REGIONS; region++) {
        ck_assert_uint_eq(found[region].calls, expected[region].calls);
        ck_assert_uint_eq(found[region].inclusive, expected[region].inclusive);
        ck_assert_uint_eq(found[region].exclusive, expected[region].exclusive);
        for (unsigned caller = 0; caller <= REGIONS; caller++) {
            uint64_t missing =
                expected[region].calls_from[caller] - found[region].calls_from[caller];
            if (all_on_paths ? missing != 0 : missing > CALLS)
                ck_abort_msg("the calls of %u from %u are wrong", region, caller);
        }
    }
}

static void play_all(uint64_t budget, const char *policy, int number)
{
    seed = (uint64_t)number;
    deepest = number % 2 ? 80 : 5;
    start_recorder(budget, policy);
    for (unsigned i = 0; i < REGIONS; i++) {
        char name[16];
        snprintf(name, sizeof name, "r%u", i);
        regions[i] = define_region(name, TF_FIRST_CALL_CLASS + (i % 2 ? 0 : i % TF_CALL_CLASS_N));
    }
    while (call_count < CALLS)
        play(NONE, 0);
    ck_assert_uint_eq(tf_buffer.header->limits[TF_LIMIT_RECORDS], 0);
    ck_assert_uint_eq(tf_buffer.header->limits[TF_LIMIT_STACK], 0);
    match_records_with_calls();
    check_timeline();
    check_profile();
}

START_TEST(a_small_buffer_keeps_its_promises)
{
    play_all(_i / POLICY_COUNT < 2 ? 256 << 10 : 512 << 10, policies[_i % POLICY_COUNT],
             _i / POLICY_COUNT);
    ck_assert_uint_gt(tf_buffer.header->step_count, 0);
}
END_TEST

START_TEST(windows_keep_their_promises_and_so_does_their_lack)
{
    setenv("TRACEFIT_WINDOWS", _i % 4 ? "auto" : "off", 1);
    play_all((256 + 16 * (uint64_t)_i) << 10, "duration", SEEDS + _i);
    ck_assert_uint_gt(tf_buffer.header->step_count, 0);
    size_t short_in_windows = 0;
    for (const struct call *call = calls; call < calls + CALLS; call++)
        short_in_windows += overlaps_window(call->start, call->end) &&
                            !((call->end - call->start) >> tf_buffer.header->cut.band);
    ck_assert_int_eq(short_in_windows > 1000, _i % 4 != 0);
}
END_TEST

START_TEST(an_ample_buffer_keeps_everything)
{
    play_all(64 << 20, policies[_i], _i);
    ck_assert_uint_eq(tf_buffer.header->step_count, 0);
    ck_assert_uint_eq(tf_buffer.header->limits[TF_LIMIT_PATHS], 0);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("model");
    TCase *cases = tcase_create("random trees");
    tcase_add_loop_test(cases, a_small_buffer_keeps_its_promises, 0, POLICY_COUNT * SEEDS);
    tcase_add_loop_test(cases, windows_keep_their_promises_and_so_does_their_lack, 0, 12);
    tcase_add_loop_test(cases, an_ample_buffer_keeps_everything, 0, POLICY_COUNT);
    suite_add_tcase(suite, cases);
    return suite;
}
