/* Thins a count evenly and fairly. Of each two neighbours a hash picks one, of each two of those
 * one again, and so on. A number's level is how often it was picked. So those from any level on are
 * spread evenly, are part of those from a lower level on, and favour no place in any period. */
#ifndef TF_BASE_PICKS_H
#define TF_BASE_PICKS_H

#include "base/hash.h"

#define TF_MAX_PICKS 40U

/* Which half of a block of 2^level numbers is picked. Four neighbours pick alike, which evens out
 * the gaps and leaves each number its chance. */
static inline uint64_t tf_pick(unsigned level, uint64_t block)
{
    return tf_scramble(block >> 2 << 6 | level) & 1;
}

/* `number` is known to reach the level `least`. */
static inline unsigned tf_level_of(uint64_t number, unsigned least)
{
    unsigned level = least;
    while (level < TF_MAX_PICKS &&
           (number >> level & 1) == tf_pick(level + 1, number >> level >> 1))
        level++;
    return level;
}

#endif
