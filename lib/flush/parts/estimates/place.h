/* Puts the missed calls of throttled functions, and their own time, on the nodes of the call trees.
 *
 * The time is taken from the holders: first from those in which samples found the function, and
 * then from those beneath which it was recorded. A holder gives no more than it has. The calls
 * follow the time. */
#ifndef TF_FLUSH_PARTS_ESTIMATES_PLACE_H
#define TF_FLUSH_PARTS_ESTIMATES_PLACE_H

#include "flush/parts/estimates/missed.h"

/* Also notes in `missed` what each holder has given. */
void tf_place_missed(struct tf_flush *flush, struct tf_rank_missed *missed);

#endif
