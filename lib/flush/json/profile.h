/* Sums up the call paths, and writes them as profile.jsonl. */
#ifndef TF_FLUSH_PROFILE_H
#define TF_FLUSH_PROFILE_H

#include "flush/state/state.h"

/* Adds the paths of the program's threads to the regions' totals and to their locations. */
void tf_profile_sum(struct tf_flush *flush);

/* Collective. */
void tf_profile_write(struct tf_flush *flush);

#endif
