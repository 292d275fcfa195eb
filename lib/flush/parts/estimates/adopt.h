/* Gives throttled functions their callees back.
 *
 * While a function is unpatched, what it calls is recorded under its caller. So it *adopts* a share
 * of those siblings that it was seen to call: as many calls as its own suggest, and no more time
 * than is estimated for it. Each callee keeps its calls and its time; only their place changes. */
#ifndef TF_FLUSH_PARTS_ESTIMATES_ADOPT_H
#define TF_FLUSH_PARTS_ESTIMATES_ADOPT_H

#include "flush/parts/estimates/missed.h"

/* Fills the zeroed table `habits` with how often each throttled function was seen to call each
 * region. The trees must still be as measured. */
void tf_learn_callees(struct tf_flush *flush, const struct tf_rank_missed *missed,
                      struct tf_table *habits);

/* The trees must be settled. */
void tf_adopt_callees(struct tf_flush *flush, const struct tf_rank_missed *missed,
                      const struct tf_table *habits);

#endif
