#include "hooks/openmp/stack.h"

#include <stdlib.h>

_Thread_local struct tf_omp_thread *tf_omp_self __attribute__((tls_model("initial-exec")));
uintptr_t tf_omp_runtime_low, tf_omp_runtime_size;

struct tf_omp_thread *tf_omp_grow(void)
{
    struct tf_omp_thread *self = tf_omp_self;
    if (!self && !(self = tf_omp_self = calloc(1, sizeof *self)))
        return NULL;
    uint32_t capacity = 2 * self->capacity + 16;
    struct tf_omp_open *open = realloc(self->open, capacity * sizeof *open);
    if (!open) {
        tf_count_limit(TF_LIMIT_RECORDS, 1);
        return NULL;
    }
    self->open = open;
    self->capacity = capacity;
    return self;
}
