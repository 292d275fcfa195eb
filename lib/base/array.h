/* Arrays that grow one item at a time and need no field for their capacity. */
#ifndef TF_BASE_ARRAY_H
#define TF_BASE_ARRAY_H

#include <stdlib.h>

/* Makes room for one more item in an array of `count` that only this function has sized: it doubles
 * whenever `count` is a power of two. A result of null leaves the old array valid. */
static inline void *tf_grow(void *array, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return array;
    return reallocarray(array, count ? 2 * count : 1, item_size);
}

#endif
