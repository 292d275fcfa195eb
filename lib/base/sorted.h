/* For arrays that are sorted by a number. */
#ifndef TF_BASE_SORTED_H
#define TF_BASE_SORTED_H

#include <stddef.h>
#include <stdint.h>

/* As qsort wants it. Chain several keys with `?:`. */
static inline int tf_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* How many items have a key of at most `key`. Each starts with its key, and the keys rise. */
static inline size_t tf_count_up_to(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#endif
