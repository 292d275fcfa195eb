#include "flush/containers/heap.h"

#include <string.h>

#include "base/assert.h"

static bool before(const void *a, const void *b)
{
    const struct tf_priority *x = a, *y = b;
    if (x->time != y->time)
        return x->time < y->time;
    return x->order != y->order ? x->order < y->order : x->serial < y->serial;
}

void tf_heap_push(struct tf_bytes *heap, const void *item, size_t size)
{
    if (!tf_bytes_reserve(heap, size))
        return;
    size_t hole = heap->size / size;
    heap->size += size;
    for (; hole && before(item, heap->data + (hole - 1) / 2 * size); hole = (hole - 1) / 2)
        memcpy(heap->data + hole * size, heap->data + (hole - 1) / 2 * size, size);
    memcpy(heap->data + hole * size, item, size);
}

void tf_heap_pop(struct tf_bytes *heap, void *item, size_t size)
{
    TF_ASSERT(heap->size >= size && heap->size % size == 0);
    memcpy(item, heap->data, size);
    heap->size -= size;
    const uint8_t *last = heap->data + heap->size;
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + size) < heap->size; hole = child) {
        if (child + size < heap->size && before(heap->data + child + size, heap->data + child))
            child += size;
        if (!before(heap->data + child, last))
            break;
        memcpy(heap->data + hole, heap->data + child, size);
    }
    memmove(heap->data + hole, last, size);
}
