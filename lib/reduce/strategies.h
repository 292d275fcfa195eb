/* The strategies: each says what to drop next. A new one needs its name in image/vocabulary.h and
 * an entry in strategies.c. */
#ifndef TF_REDUCE_STRATEGIES_H
#define TF_REDUCE_STRATEGIES_H

#include "buffer/buffer.h"
#include "reduce/policy.h"

/* What a strategy is asked. Bounds of `duration` are in ticks here. */
struct tf_question {
    const struct tf_policy *policy;
    uint64_t bound;
    uint64_t now;
};

struct tf_strategy_entry {
    /* Unfolds the axis that it drops along. May be null. */
    void (*unfold)(struct tf_axes *axes);
    /* Widens `cut` by the least it can and notes that in step->stream and step->value. False if it
     * can drop no more. */
    bool (*advance)(const struct tf_question *question, struct tf_cut *cut,
                    struct tf_reduction_step *step);
};

extern TF_HIDDEN const struct tf_strategy_entry tf_strategies[TF_STRATEGY_N];

#endif
