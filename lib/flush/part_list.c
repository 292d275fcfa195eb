#include "flush/part_list.h"

extern const struct tf_flush_part tf_windows_flush_part, tf_throttle_flush_part,
    tf_estimates_flush_part, tf_stalls_flush_part, tf_overhead_flush_part, tf_detail_flush_part,
    tf_series_flush_part, tf_efficiency_flush_part, tf_code_flush_part, tf_ending_flush_part;
#define TF_FLUSH_PART(name) extern const struct tf_flush_part tf_##name##_flush_part;
#include "registry.def"

const struct tf_flush_part *const tf_flush_parts[] = {
    &tf_windows_flush_part, &tf_throttle_flush_part,   &tf_estimates_flush_part,
    &tf_stalls_flush_part,  &tf_overhead_flush_part,   &tf_detail_flush_part,
#define TF_FLUSH_PART(name) &tf_##name##_flush_part,
#include "registry.def"
    &tf_series_flush_part,  &tf_efficiency_flush_part, &tf_code_flush_part,
    &tf_ending_flush_part,
};
const unsigned tf_flush_part_count = sizeof tf_flush_parts / sizeof tf_flush_parts[0];
