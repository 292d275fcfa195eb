/* The interface of flush parts, with a list of its own in place of flush/part_list.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flush/flush.h"
#include "flush/otf2/events.h"
#include "flush/part_list.h"
#include "flush/state/directory.h"
#include "flush/state/scan.h"
#include "suite.h"

#define BIN_SIZE 1024U
#define MARKERS 12U /* half in each bin */

struct image {
    struct tf_header header;
    struct tf_thread thread;
    struct tf_region regions[TF_CLASS_N];
    struct tf_path paths[TF_CLASS_N];
    char names[TF_CLASS_N][16];
    _Alignas(8) uint8_t bins[2][BIN_SIZE];
};

static struct image image;

static tf_ref ref_of(const void *entry)
{
    return (tf_ref)((uintptr_t)entry - (uintptr_t)&image);
}

/* A long record of one tick, two after the one before it. `field` is below 128. */
static uint8_t *put_record(uint8_t *at, unsigned kind, unsigned field)
{
    const uint8_t bytes[] = {(uint8_t)(kind << 3), (uint8_t)tf_zigzag(2), 1, 1, (uint8_t)field};
    return mempcpy(at, bytes, sizeof bytes);
}

/* One call of each class, with markers between them. The later bin comes first in the image. */
static void make_image(void)
{
    image = (struct image){.header = {.version = TF_IMAGE_VERSION,
                                      .state = TF_IMAGE_FINISHED,
                                      .tables_size = ref_of(image.bins),
                                      .bin_size = BIN_SIZE,
                                      .bin_count = 2,
                                      .bins_used = 2,
                                      .axes = {.classes = 1, .depths = 1},
                                      .cut = {.depths = 1},
                                      .end_time = 3000,
                                      .threads = ref_of(&image.thread)}};
    memcpy(image.header.magic, TF_IMAGE_MAGIC, sizeof image.header.magic);
    uint8_t *at[2];
    for (unsigned i = 0; i < 2; i++) {
        struct tf_bin *bin = (struct tf_bin *)image.bins[i];
        *bin = (struct tf_bin){.partition = TF_PINNED_PARTITION, .base = i ? 1000 : 2000};
        at[i] = bin->records;
    }
    for (unsigned i = 0; i < TF_CLASS_N || i < MARKERS; i++) {
        if (i < MARKERS)
            at[i % 2] = put_record(at[i % 2], TF_KIND_MARKER, i);
        if (i >= TF_CLASS_N)
            continue;
        at[i % 2] = put_record(at[i % 2], TF_KIND_CALL, i);
        snprintf(image.names[i], sizeof image.names[i], "region-%u.", i);
        image.regions[i] = (struct tf_region){.next = image.header.regions,
                                              .id = i,
                                              .name = ref_of(image.names[i]),
                                              .class_ = (uint8_t)i};
        image.header.regions = ref_of(&image.regions[i]);
        image.paths[i] = (struct tf_path){
            .next = image.thread.paths, .region = image.header.regions, .calls = 1};
        image.thread.paths = ref_of(&image.paths[i]);
    }
}

/* A flush part that knows nothing of regions, and takes every third marker. */
struct probe {
    struct tf_record_place places[MARKERS];
};

static unsigned written; /* one bit for each marker */

static void prepare(struct tf_flush *flush, void *state)
{
    struct probe *probe = state;
    for (struct tf_scan scan = {.flush = flush, .rows = 1U << TF_PINNED_ROW}; tf_scan_next(&scan);)
        probe->places[scan.record.fields[0]] = scan.place;
}

static bool accepts(void *state, struct tf_record_place place)
{
    const struct probe *probe = state;
    for (unsigned i = 0; i < MARKERS; i += 3)
        if (probe->places[i].bin == place.bin && probe->places[i].nth == place.nth)
            return true;
    return false;
}

static void note(struct tf_event_writer *writer, void *state, const struct tf_record *record,
                 unsigned step)
{
    (void)writer, (void)state, (void)step;
    written |= 1U << record->fields[0];
}

static const struct tf_flush_part probe_part = {.state_size = sizeof(struct probe),
                                                .kinds = 1U << TF_KIND_MARKER,
                                                .prepare = prepare,
                                                .accepts = accepts,
                                                .write = note};
const struct tf_flush_part *const tf_flush_parts[] = {&probe_part};
const unsigned tf_flush_part_count = 1;

static char directory[32];

static void flush_image(void)
{
    make_image();
    written = 0;
    snprintf(directory, sizeof directory, "tracefit-parts-test-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(directory));
    ck_assert(tf_flush(&(struct tf_flush_request){
        .image = &image, .size = sizeof image, .directory = directory, .quiet = true}));
}

static void remove_output(void)
{
    tf_remove_trace(directory);
    ck_assert_int_eq(rmdir(directory), 0);
}

static bool file_has(const char *name, const char *text)
{
    static char bytes[1 << 16];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return memmem(bytes, size, text, strlen(text));
}

START_TEST(regions_of_any_class_need_no_part)
{
    for (unsigned i = 0; i < TF_CLASS_N; i++) {
        ck_assert(file_has(TF_ARCHIVE_NAME ".def", image.names[i]));
        ck_assert(file_has(TF_SUMMARY_FILE, image.names[i]));
        ck_assert(file_has(TF_PROFILE_FILE, image.names[i]));
    }
    char kept[32];
    snprintf(kept, sizeof kept, "\"calls_kept\": %d,", TF_CLASS_N);
    ck_assert(file_has(TF_SUMMARY_FILE, kept));
    ck_assert(file_has(TF_SUMMARY_FILE, "\"complete\": true"));
    ck_assert(!file_has(TF_SUMMARY_FILE, "efficiency"));
}
END_TEST

START_TEST(a_scan_and_the_timeline_give_a_record_one_place)
{
    ck_assert_uint_eq(written, 1U << 0 | 1U << 3 | 1U << 6 | 1U << 9);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("parts");
    TCase *tests = tcase_create("parts");
    tcase_add_checked_fixture(tests, flush_image, remove_output);
    tcase_add_test(tests, regions_of_any_class_need_no_part);
    tcase_add_test(tests, a_scan_and_the_timeline_give_a_record_one_place);
    suite_add_tcase(suite, tests);
    return suite;
}
