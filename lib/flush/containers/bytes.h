/* A block of memory that grows. A zeroed one is empty. Running out of memory is remembered, so
 * that a caller can add many things and look once. */
#ifndef TF_FLUSH_CONTAINERS_BYTES_H
#define TF_FLUSH_CONTAINERS_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tf_bytes {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* Makes room for `more` bytes after `size`, without using it. */
bool tf_bytes_reserve(struct tf_bytes *bytes, size_t more);

/* Appends `data`, or zeros if that is null. Returns where, or null. */
void *tf_bytes_add(struct tf_bytes *bytes, const void *data, size_t size);

void tf_bytes_free(struct tf_bytes *bytes);

#endif
