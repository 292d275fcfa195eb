#include "commands/report/html/catalog.h"

#include <stdlib.h>

#include "commands/report/html/values.h"

#define MOST_REGIONS 6000U
#define NAME_BYTES 1200000U
#define LONGEST_NAME 4000U

struct ranked_function {
    uint32_t function;
    bool waits;
    uint64_t time;
};

/* MPI and OpenMP come first, since the shared entry counts as useful time. */
static int by_priority(const void *left, const void *right)
{
    const struct ranked_function *a = left, *b = right;
    TF_ORDER_BY(b->waits, a->waits);
    TF_ORDER_BY(b->time, a->time);
    TF_ORDER_BY(a->function, b->function);
    return 0;
}

struct tf_catalog tf_catalog_new(const struct tf_profile *profile)
{
    uint32_t count = (uint32_t)profile->functions.count;
    struct ranked_function *candidates = tf_allocate(count, sizeof *candidates);
    for (uint32_t i = 0; i < count; i++) {
        const struct tf_profile_function *function = &profile->functions.at[i];
        candidates[i] = (struct ranked_function){
            i, function->calls && function->activity != TF_ACTIVITY_USEFUL, function->inclusive};
    }
    tf_sort(candidates, count, sizeof *candidates, by_priority);
    struct tf_catalog catalog = {.profile = profile,
                                 .entries = tf_allocate(count, sizeof(uint32_t)),
                                 .functions = tf_allocate(count, sizeof(uint32_t)),
                                 .others = count < MOST_REGIONS ? count : MOST_REGIONS};
    for (uint32_t i = 0; i < count; i++) {
        catalog.functions[i] = candidates[i].function;
        catalog.entries[candidates[i].function] = i < catalog.others ? i : catalog.others;
    }
    free(candidates);
    return catalog;
}

void tf_catalog_free(struct tf_catalog *catalog)
{
    free(catalog->entries);
    free(catalog->functions);
}

size_t tf_catalog_name_limit(const struct tf_catalog *catalog)
{
    size_t *sizes = tf_allocate(catalog->others, sizeof *sizes);
    for (uint32_t i = 0; i < catalog->others; i++)
        sizes[i] = tf_page_text_size(catalog->profile->functions.at[catalog->functions[i]].name);
    size_t limit = LONGEST_NAME;
    for (;; limit -= limit / 8) {
        size_t total = 0;
        for (uint32_t i = 0; i < catalog->others; i++)
            total += sizes[i] < limit ? sizes[i] : limit;
        if (total <= NAME_BYTES)
            break;
    }
    free(sizes);
    return limit;
}
