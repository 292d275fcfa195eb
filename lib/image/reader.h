/* Reads an image without trusting it: it may be truncated, damaged, or cut off at any instruction.
 * Whatever these functions return lies inside the image and is aligned. The fields of what they
 * return are still unchecked. */
#ifndef TF_IMAGE_READER_H
#define TF_IMAGE_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "image/format.h"

#define TF_MAX_RANKS (1U << 20)

struct tf_image {
    uint8_t *bytes;
    size_t size;
    const char *damage; /* the first fault that was found, or null */
    /* A copy whose sizes, axes, state and step count are in range. */
    struct tf_header header;
    uint32_t bins_written; /* header.bins_used is less if the image is cut short */
};

/* Returns null, or why `header`, of which `size` bytes could be read, starts no usable image. */
const char *tf_header_fault(const struct tf_header *header, size_t size);

/* Returns as tf_header_fault does. On failure the image is a valid one that holds nothing.
 * `bytes` is aligned to 8. */
const char *tf_image_open(struct tf_image *image, void *bytes, size_t size);

static inline void tf_image_damaged(struct tf_image *image, const char *fault)
{
    if (!image->damage)
        image->damage = fault;
}

/* Null if `offset` is 0; null, and noted as damage, if it leads outside the image. */
const void *tf_image_at(struct tf_image *image, uint64_t offset, size_t size, size_t alignment);
#define TF_IMAGE_AT(image, offset, type)                                                           \
    ((const type *)tf_image_at(image, offset, sizeof(type), _Alignof(type)))

/* The offset that a pointer of the recording process stands for. */
static inline uint64_t tf_image_offset(const struct tf_image *image, const void *pointer)
{
    return pointer ? (uintptr_t)pointer - image->header.base : 0;
}

/* "" if there is none. In a damaged image it may overlap a bin: do not keep it while relinking. */
const char *tf_image_text(struct tf_image *image, tf_ref ref);

/* The entries of a list up to the first bad link, each once, the oldest first. Free `refs`, which
 * is null only if memory ran out. */
struct tf_list {
    tf_ref *refs;
    uint32_t count;
};
struct tf_list tf_image_list(struct tf_image *image, tf_ref head, size_t size, size_t alignment,
                             size_t next_offset);
#define TF_IMAGE_LIST(image, head, type)                                                           \
    tf_image_list(image, head, sizeof(type), _Alignof(type), offsetof(type, next))

/* The open calls of a thread, from the top down. Returns the next, or null. Their starts fall. */
const struct tf_frame *tf_image_frame_below(struct tf_image *image, const struct tf_thread *thread,
                                            const struct tf_frame *frame);
// NOLINTBEGIN(bugprone-macro-parentheses): it declares `frame`
#define TF_FOR_EACH_FRAME(frame, image, thread)                                                    \
    for (const struct tf_frame *frame = NULL;                                                      \
         ((frame) = tf_image_frame_below(image, thread, frame));)
// NOLINTEND(bugprone-macro-parentheses)

/* `index` is below header.bins_used. */
static inline struct tf_bin *tf_image_bin(const struct tf_image *image, uint32_t index)
{
    return (struct tf_bin *)(image->bytes + image->header.tables_size +
                             (size_t)index * image->header.bin_size);
}

/* In a partition that is open or closed. */
bool tf_image_bin_has_records(struct tf_image *image, const struct tf_bin *bin);

#endif
