/* Finds the images in a directory and sorts them into jobs. */
#ifndef TF_RECOVER_IMAGES_H
#define TF_RECOVER_IMAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

struct tf_found_image {
    char *path;
    uint64_t job;
    uint32_t rank, ranks;
    uint64_t latest; /* of two images of one rank, the one with the higher value is used */
    uint64_t size;
};

/* By job, then by rank, then the best first. A zeroed one is empty. */
struct tf_found_images {
    TF_ARRAY(struct tf_found_image) found;
    size_t unreadable; /* or still being recorded into; each has been reported */
};

/* Adds those in `directory` and in its folder "images". Returns 0 or an errno. */
int tf_images_find(const char *directory, struct tf_found_images *images);
void tf_images_free(struct tf_found_images *images);

#endif
