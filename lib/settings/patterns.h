/* A list of patterns in which the last one that matches is wanted. Generated files name thousands
 * of functions literally; those are found by bisection, so only true globs cost time. */
#ifndef TF_SETTINGS_PATTERNS_H
#define TF_SETTINGS_PATTERNS_H

#include <stdbool.h>
#include <stdint.h>

#include "settings/name.h"

#define TF_MAX_PATTERNS 1000000

struct tf_pattern {
    const char *text;
    uint32_t number; /* from 1, rising with each one added */
    bool literal;
};

/* Starts zeroed. It borrows the texts. */
struct tf_patterns {
    struct tf_pattern *at;
    uint32_t count;
    uint32_t literal_count; /* once sealed, these come first */
};

/* Makes room for one more item in an array of `count` that only this function has sized. Returns
 * the array, or null, which leaves the old one as it was. */
void *tf_grow(void *array, size_t count, size_t item_size);

/* False without memory. */
bool tf_patterns_add(struct tf_patterns *patterns, struct tf_pattern pattern);

/* Call it after the last addition. Sorts equal patterns next to each other, by number. */
void tf_patterns_seal(struct tf_patterns *patterns);

/* The highest number below `before` of a pattern that matches one of the forms, or 0. */
uint32_t tf_patterns_find(const struct tf_patterns *patterns, const struct tf_name_forms *forms,
                          uint32_t before);

void tf_patterns_free(struct tf_patterns *patterns);

#endif
