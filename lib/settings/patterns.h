/* A list of shell patterns in which the last one that matches is wanted. They mean what fnmatch
 * makes of them in the C locale, whichever locale the program has set. Generated files name
 * thousands of functions literally; those are found by bisection, so only true globs cost time. */
#ifndef TF_SETTINGS_PATTERNS_H
#define TF_SETTINGS_PATTERNS_H

#include <stdbool.h>
#include <stdint.h>

#include "settings/name.h"

#define TF_MAX_PATTERNS 1000000

struct tf_pattern {
    const char *text;
    uint32_t number; /* from 1, rising with each one added */
    bool literal;    /* compared as it is, not as a glob */
};

/* Starts zeroed. It borrows the texts; its owner frees `at`. */
struct tf_patterns {
    struct tf_pattern *at;
    uint32_t count;
    uint32_t literal_count; /* once sorted, these come first */
};

/* If the pattern matches one text only, turns it into that text and returns true. */
bool tf_pattern_make_literal(char *pattern);

/* False without memory. */
bool tf_patterns_add(struct tf_patterns *patterns, struct tf_pattern pattern);

/* Call it after the last addition. Sorts equal patterns next to each other, by number. */
void tf_patterns_sort(struct tf_patterns *patterns);

/* The highest number between `best` and `before` of a pattern that matches one of the forms, or
 * else `best`. Hooks get here, so it takes no lock, and allocates only for a name above 1 KiB. */
uint32_t tf_patterns_find(const struct tf_patterns *patterns, struct tf_name_forms forms,
                          uint32_t best, uint32_t before);

#endif
