/* The strategies: each says what to drop next, from the buffer or from the archive. A new one needs
 * its name in vocabulary.h and its cases in strategies.c. */
#ifndef TF_IMAGE_STRATEGIES_H
#define TF_IMAGE_STRATEGIES_H

#include "image/format.h"
#include "image/policy.h"

/* What the strategies go by. */
struct tf_question {
    const struct tf_policy *policy;
    struct tf_axes axes;
    const uint32_t *sizes; /* by row: of its open partitions, in any unit */
    uint32_t classes_seen; /* one bit for each class that has a region */
    uint64_t tick_ps;
    uint64_t now;
};

/* The axes that `policy` drops along. */
struct tf_axes tf_policy_axes(const struct tf_policy *policy);

/* Widens `cut` by the least that the policy allows, and says how. `occurrence` ends it at `now`. */
struct tf_reduction_step tf_widen_cut(const struct tf_question *question, struct tf_cut *cut);

#endif
