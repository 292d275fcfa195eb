/* The arithmetic of a binomial tree over the ranks 0 to ranks - 1, with rank 0 at the root.
 *
 * Rank r has the children r + 1, r + 2, r + 4 ... below its own lowest set bit. So every subtree is
 * a run of ranks: going up from the first child combines data in rank order, and going down from
 * the last child, whose subtree is the largest, reaches all ranks in log2(ranks) rounds. */
#ifndef TF_BASE_BINOMIAL_H
#define TF_BASE_BINOMIAL_H

#include <stdint.h>

#define TF_MAX_CHILDREN 31U

/* `rank` is not 0. */
static inline uint32_t tf_binomial_parent(uint32_t rank)
{
    return rank & (rank - 1);
}

static inline unsigned tf_binomial_children(uint32_t rank, uint32_t ranks)
{
    unsigned count = 0;
    while (count < TF_MAX_CHILDREN && !(rank >> count & 1) && 1U << count < ranks - rank)
        count++;
    return count;
}

/* `child` is below tf_binomial_children. */
static inline uint32_t tf_binomial_child(uint32_t rank, unsigned child)
{
    return rank + (1U << child);
}

#endif
