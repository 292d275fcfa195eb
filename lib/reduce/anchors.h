/* Which positions of a count, such as that of the collectives, windows begin at: those of the
 * highest levels (base/picks.h). Every rank finds the same ones. */
#ifndef TF_REDUCE_ANCHORS_H
#define TF_REDUCE_ANCHORS_H

#include <stdint.h>

/* Logarithms to the base 2 have this many bits after the point. */
#define TF_LOG_BITS 10U

struct tf_anchor {
    uint64_t position;
    /* The logarithm of how many positions it stands for: its level, and a fraction that puts those
     * of one level in order. */
    uint32_t worth;
};

/* The one of most worth from `first` to `last`. */
struct tf_anchor tf_best_anchor(uint64_t first, uint64_t last);

#endif
