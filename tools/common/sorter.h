/* Sorts any number of equal-sized items in a fixed amount of memory: sorted runs go to a scratch
 * file and are merged on the way out. Add all items, then take them. */
#ifndef TF_COMMON_SORTER_H
#define TF_COMMON_SORTER_H

#include <stddef.h>

#define TF_SORTER_MEMORY ((size_t)4 << 20)

struct tf_sorter;

struct tf_sorter *tf_sorter_new(size_t item_size, int (*compare)(const void *, const void *),
                                size_t memory);
void tf_sorter_add(struct tf_sorter *sorter, const void *item);
/* The least item left, or null. It stays valid until tf_sorter_pop. */
const void *tf_sorter_peek(struct tf_sorter *sorter);
void tf_sorter_pop(struct tf_sorter *sorter);
void tf_sorter_free(struct tf_sorter *sorter);

#endif
