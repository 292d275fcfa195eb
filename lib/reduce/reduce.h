/* Makes room in the buffer by following the policy. */
#ifndef TF_REDUCE_REDUCE_H
#define TF_REDUCE_REDUCE_H

#include "buffer/writer.h"
#include "image/policy.h"

/* Copies `policy` into the image. */
void tf_reduce_init(const struct tf_policy *policy);

/* Both need the buffer's lock. */

bool tf_reduce_is_due(void);

/* One step: drops partitions or windows until there is room for a bin or the buffer is full for
 * good, and logs that in the image. `writer` is the caller's. */
void tf_reduce(struct tf_writer *writer, uint64_t now);

#endif
