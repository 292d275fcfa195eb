#include "flush/containers/bytes.h"

#include <stdlib.h>
#include <string.h>

bool tf_bytes_reserve(struct tf_bytes *bytes, size_t more)
{
    if (bytes->data && more <= bytes->capacity - bytes->size)
        return true;
    size_t capacity = bytes->size + bytes->size / 2 + more + 64;
    uint8_t *data = more < SIZE_MAX / 4 ? realloc(bytes->data, capacity) : NULL;
    if (!data) {
        bytes->failed = true;
        return false;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

void *tf_bytes_add(struct tf_bytes *bytes, const void *data, size_t size)
{
    if (!tf_bytes_reserve(bytes, size))
        return NULL;
    uint8_t *place = bytes->data + bytes->size;
    bytes->size += size;
    return data ? memcpy(place, data, size) : memset(place, 0, size);
}

void tf_bytes_free(struct tf_bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct tf_bytes){0};
}
