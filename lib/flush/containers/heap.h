/* A priority queue in a tf_bytes. Its items all have one size and start with a tf_priority. */
#ifndef TF_FLUSH_CONTAINERS_HEAP_H
#define TF_FLUSH_CONTAINERS_HEAP_H

#include "flush/containers/bytes.h"

/* Compared in this order; the lowest comes first. */
struct tf_priority {
    uint64_t time;
    uint64_t order;
    uint64_t serial;
};

void tf_heap_push(struct tf_bytes *heap, const void *item, size_t size);

/* The heap is not empty. */
void tf_heap_pop(struct tf_bytes *heap, void *item, size_t size);

/* The time of the first item, or UINT64_MAX. */
static inline uint64_t tf_heap_time(const struct tf_bytes *heap)
{
    return heap->size ? ((const struct tf_priority *)heap->data)->time : UINT64_MAX;
}

#endif
