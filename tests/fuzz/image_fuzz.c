/* Flushes any bytes as the image of one process. Whatever has a header has to give a trace.
 *
 *     TMPDIR=/dev/shm image_fuzz -close_fd_mask=2 CORPUS tests/integration/flush/golden */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "flush/flush.h"
#include "flush/state/directory.h"
#include "fuzz.h"

static char directory[PATH_MAX];

static void remove_directory(void)
{
    rmdir(directory);
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* An image is mostly unused zeros, and inserting a byte breaks every reference. So words are
 * changed in place, near those that are in use. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (size < 64 || seed % 16 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    for (int changes = 1 + rand_r(&seed) % 4, tries = 0; changes && tries < 10000; tries++) {
        size_t used = (size_t)rand_r(&seed) % (size - 40);
        if (!data[used])
            continue;
        uint8_t *word = data + (used + (size_t)rand_r(&seed) % 32) / 4 * 4;
        if (rand_r(&seed) % 4)
            LLVMFuzzerMutate(word, 8, 8);
        else
            memmove(word, data + used / 4 * 4, 4);
        changes--;
    }
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!directory[0]) {
        const char *parent = getenv("TMPDIR");
        snprintf(directory, sizeof directory, "%s/tracefit-fuzz-XXXXXX", parent ? parent : "/tmp");
        require(mkdtemp(directory));
        atexit(remove_directory);
    }
    void *image = malloc(size + !size);
    require(image);
    memcpy(image, data, size);
    struct tf_flush_request request = {.image = image, .size = size, .directory = directory};
    bool has_header = !tf_header_fault(image, size);
    require(tf_flush(&request) == has_header);
    tf_remove_trace(directory);
    free(image);
    return 0;
}
