#include "flush/part_list.h"

/* X(name) stands for tf_name_flush_part. */
#define HOOK_PARTS(X) X(openmp) X(sample) X(metric) X(user)
#define PARTS(X) X(throttle) X(detail) HOOK_PARTS(X) X(mpi) X(series) X(efficiency)

#define DECLARE(name) extern const struct tf_flush_part tf_##name##_flush_part;
PARTS(DECLARE)

#define ADDRESS(name) &tf_##name##_flush_part,
const struct tf_flush_part *const tf_flush_parts[] = {PARTS(ADDRESS)};
const unsigned tf_flush_part_count = sizeof tf_flush_parts / sizeof tf_flush_parts[0];
