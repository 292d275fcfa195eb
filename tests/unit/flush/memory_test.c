/* A flush of several ranks in which one allocation fails: all agree on the result, and none hangs.
 * Only the flush's own allocations fail. OTF2 does not survive the failure of all of its. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "flush/collective/ranks.h"
#include "flush/flush.h"
#include "flush/state/directory.h"
#include "suite.h"

#define RANKS 3U
#define MAX_IMAGE 65536U

void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);

static long allocations_left = -1;

void *__wrap_calloc(size_t count, size_t size)
{
    return allocations_left-- ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size)
{
    return allocations_left-- ? __real_realloc(memory, size) : NULL;
}

static struct {
    _Alignas(8) uint8_t bytes[MAX_IMAGE];
    size_t size;
} images[RANKS]; /* the last rank is missing */

static char directory[] = "tracefit-memory-test-XXXXXX";

static void flush_rank(struct tf_transport *transport, void *successes)
{
    struct tf_flush_request request = {.image = images[transport->rank].bytes,
                                       .size = images[transport->rank].size,
                                       .directory = directory,
                                       .transport = transport,
                                       .quiet = true};
    *(unsigned *)successes += tf_flush(&request);
}

static void read_image(unsigned rank, const char *path)
{
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    images[rank].size = fread(images[rank].bytes, 1, MAX_IMAGE, file);
    fclose(file);
}

START_TEST(any_allocation_may_fail)
{
    read_image(0, GOLDEN "/rank-0.image");
    read_image(1, GOLDEN "/rank-1.image");
    ck_assert_ptr_nonnull(mkdtemp(directory));
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    char summary[64];
    snprintf(summary, sizeof summary, "%s/" TF_SUMMARY_FILE, directory);

    long failures = 0;
    for (long spared = 1, left = -1; left < 0; spared++) {
        unsigned successes = 0;
        allocations_left = spared;
        bool ended = tf_run_ranks(RANKS, TF_FLUSH_STACK_SIZE, flush_rank, &successes);
        left = allocations_left;
        allocations_left = -1;
        ck_assert_msg(ended && (successes == RANKS || (successes == 0 && left < 0)),
                      "allocation %ld", spared);
        ck_assert_int_eq(access(summary, F_OK) == 0, successes == RANKS);
        tf_remove_trace(directory);
        failures += !successes;
    }
    ck_assert_int_gt(failures, 100);
    ck_assert_int_eq(rmdir(directory), 0);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("memory");
    TCase *tests = tcase_create("memory");
    tcase_add_test(tests, any_allocation_may_fail);
    suite_add_tcase(suite, tests);
    return suite;
}
