#include "reduce/anchors.h"

#include "arch/compiler.h"
#include "base/picks.h"

#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/* `position` is known to reach the level `least`. */
static struct tf_anchor anchor_at(uint64_t position, unsigned least)
{
    unsigned level = tf_level_of(position, least);
    uint64_t fraction = (position >> level >> 1) * GOLDEN >> (64 - TF_LOG_BITS);
    return (struct tf_anchor){position, level << TF_LOG_BITS | (uint32_t)fraction};
}

struct tf_anchor tf_best_anchor(uint64_t first, uint64_t last)
{
    /* The range holds a whole block of this level, so its best is the pick of some block. */
    unsigned level = tf_log2((last - first + 1) / 2 | 1);
    struct tf_anchor best = {first, 0};
    for (uint64_t block = first >> level; block <= last >> level; block++) {
        uint64_t position = block;
        for (unsigned below = level; below; below--)
            position = 2 * position + tf_pick(below, position);
        struct tf_anchor anchor = anchor_at(position, level);
        if (position >= first && position <= last && anchor.worth >= best.worth)
            best = anchor;
    }
    return best;
}
