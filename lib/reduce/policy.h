/* A reduction policy, as the user chose it. */
#ifndef TF_REDUCE_POLICY_H
#define TF_REDUCE_POLICY_H

#include <stdint.h>

#include "image/vocabulary.h"

#define TF_MAX_STAGES 8

struct tf_stage {
    enum tf_strategy strategy;
    /* Where the next stage takes over, or 0. For `duration`, calls of this many nanoseconds are
     * kept; for `depth`, this many depths. */
    uint64_t bound;
};

/* `occurrence` follows the last stage whether it is listed or not. */
struct tf_policy {
    unsigned stage_count;
    struct tf_stage stages[TF_MAX_STAGES];
    uint8_t class_order[TF_CLASS_N]; /* every class once, the first to be dropped first */
};

#endif
