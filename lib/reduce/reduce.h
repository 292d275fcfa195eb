/* Makes room in the buffer by following the policy. */
#ifndef TF_REDUCE_REDUCE_H
#define TF_REDUCE_REDUCE_H

#include "buffer/writer.h"
#include "reduce/policy.h"

/* The axes that `policy` needs, for a tf_buffer_plan. */
struct tf_axes tf_reduce_axes(const struct tf_policy *policy);

/* `policy` must stay valid. */
void tf_reduce_init(const struct tf_policy *policy);

/* One step: drops partitions until there is room for a bin or the buffer is full for good, and
 * logs that in the image. The caller holds the buffer's lock, and `writer` is its own. */
void tf_reduce(struct tf_writer *writer, uint64_t now);

#endif
