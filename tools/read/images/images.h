/* Finds the images in a directory and sorts them into jobs. */
#ifndef TF_IMAGES_IMAGES_H
#define TF_IMAGES_IMAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "common/memory.h"

/* In the output directory of a job that has neither finished nor announced its images. */
#define TF_CLAIM_FILE ".tracefit-claimed"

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
    bool quiet;
    size_t unreadable;  /* or still being written; unless `quiet`, each has been reported */
    size_t being_saved; /* of those */
    uint64_t bytes;     /* of all, usable or not */
    time_t modified;    /* the latest, likewise */
};

/* Adds those in `directory` and in its folder "images". Returns 0 or an errno. */
int tf_images_find(const char *directory, struct tf_found_images *images);
void tf_images_free(struct tf_found_images *images);

#endif
