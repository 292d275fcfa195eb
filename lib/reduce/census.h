/* How many bins the calls of each band have needed in the whole run, whether or not they are still
 * there. It needs the buffer's lock. */
#ifndef TF_REDUCE_CENSUS_H
#define TF_REDUCE_CENSUS_H

#include "buffer/buffer.h"

/* Without windows, calls on so many outer depths thin out by their number: see tf_weight. */
#define TF_OUTER_DEPTHS 6U

void tf_census_init(void);

/* A record of `partition` needs a new bin. */
void tf_census_count(unsigned partition, unsigned depth);

/* The bins that a run without windows would have from `band` on, or somewhat fewer. */
uint64_t tf_census_from(unsigned band);

/* A window takes a bin more for each partition that it has records in. So the closed bands of a row
 * share one, but for those that have many calls, which are shorter in their own. Returns the set of
 * bands that share a bin with `partition`; the highest names it. */
uint64_t tf_census_fold(unsigned partition);

#endif
