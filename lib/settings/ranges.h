/* Sets of whole numbers as users write them: "4, 10-12, 100-" or "all". */
#ifndef TF_SETTINGS_RANGES_H
#define TF_SETTINGS_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TF_ENDLESS UINT64_MAX

/* Starts zeroed, which is the empty set. The ranges rise and do not touch. */
struct tf_ranges {
    struct tf_range {
        uint64_t first, last;
    } *at;
    size_t count;
};

/* Adds to the set. False if the text is malformed or names a number below `lowest`. */
bool tf_ranges_parse(struct tf_ranges *ranges, const char *text, uint64_t lowest);

/* Inline, so that a hook has it compiled with its own flags: general registers only. */
static inline bool tf_ranges_contain(const struct tf_ranges *ranges, uint64_t number)
{
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges->at[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low < ranges->count && ranges->at[low].first <= number;
}

bool tf_ranges_equal(const struct tf_ranges *a, const struct tf_ranges *b);

void tf_ranges_free(struct tf_ranges *ranges);

#endif
