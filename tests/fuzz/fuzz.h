/* What the fuzz targets share. A target ends the process where a parser breaks its contract. */
#ifndef TF_TESTS_FUZZ_H
#define TF_TESTS_FUZZ_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

static inline void require_one_line(const char *error)
{
    require(*error && !strchr(error, '\n'));
}

#endif
