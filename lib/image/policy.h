/* What the user has said about reduction. The image has a copy as TF_SECTION_POLICY, so that the
 * flush can go on by the same rules. */
#ifndef TF_IMAGE_POLICY_H
#define TF_IMAGE_POLICY_H

#include <stdint.h>

#include "image/vocabulary.h"

#define TF_MAX_STAGES 8

/* A trace size of `auto`, and the size beyond which it leaves out windows. */
#define TF_AUTO_TRACE_SIZE UINT64_MAX
#define TF_AUTO_TRACE_BYTES (UINT64_C(4) << 30)

struct tf_stage {
    enum tf_strategy strategy;
    /* Where the next stage takes over, or 0. For `duration`, calls of this many nanoseconds are
     * kept; for `depth`, this many depths. */
    uint64_t bound;
};

/* `occurrence` follows the last stage whether it is listed or not. */
struct tf_policy {
    uint32_t stage_count;
    uint8_t windows; /* are wanted; only `duration` has them */
    struct tf_stage stages[TF_MAX_STAGES];
    uint8_t class_order[32]; /* every class once, the first to be dropped first */
    uint64_t trace_size;     /* of the whole job's archive; 0 for no limit */
};

_Static_assert(sizeof(struct tf_policy) == 176, "part of the format");

static inline uint64_t tf_trace_bytes(uint64_t trace_size)
{
    return trace_size == TF_AUTO_TRACE_SIZE ? TF_AUTO_TRACE_BYTES : trace_size;
}

#endif
