/* Narrows a stored profile to its `part`, before the functions' totals are added up. */
#ifndef TF_PROFILE_NARROW_H
#define TF_PROFILE_NARROW_H

#include "read/profile/profile.h"

/* Empties a rank, which is then missing. */
void tf_leave_out_rank(struct tf_profile_rank *rank);

/* Estimates a rank's paths in the part's time from its intervals, and cuts those to it.
 *
 * An interval has the time of each thread by activity, and that of the heaviest functions. So each
 * path keeps the share that its function has in the part, and a thread's paths are then scaled to
 * add up to its time. */
void tf_narrow_by_intervals(const struct tf_profile *profile, struct tf_profile_rank *rank);

/* Removes the paths that have neither time nor calls, at or beneath them. */
void tf_drop_empty_paths(struct tf_profile_thread *thread);

#endif
