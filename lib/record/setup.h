/* Sets up the buffer and the recorder's tables, and starts recording on the calling thread. */
#ifndef TF_RECORD_SETUP_H
#define TF_RECORD_SETUP_H

#include "buffer/buffer.h"
#include "image/policy.h"

/* `plan` is complete and has the axes of `policy`; `memory` is its budget in zeros. */
void tf_record_setup(void *memory, const struct tf_buffer_plan *plan,
                     const struct tf_policy *policy, enum tf_detail level);

#endif
