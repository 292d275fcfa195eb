#include "flush/state/part.h"

#include <stdlib.h>

_Static_assert(TF_PART_N <= TF_MAX_PARTS, "each part needs a place for its state");

#define TF_PART_ADDRESS(name) &tf_##name##_part,
const struct tf_part *const tf_parts[TF_PART_N] = {TF_PARTS(TF_PART_ADDRESS)};

void tf_parts_create(struct tf_flush *flush)
{
    for (unsigned i = 0; i < TF_PART_N; i++)
        flush->parts[i] = tf_flush_alloc(flush, 1, tf_parts[i]->state_size);
}

void tf_parts_release(struct tf_flush *flush)
{
    for (unsigned i = 0; i < TF_PART_N; i++) {
        if (flush->parts[i] && tf_parts[i]->release)
            tf_parts[i]->release(flush->parts[i]);
        free(flush->parts[i]);
    }
}
