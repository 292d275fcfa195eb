/* Which function to name in a finding. Each gives TF_NONE unless one has more than `least` ns. */
#ifndef TF_FINDINGS_BLAME_H
#define TF_FINDINGS_BLAME_H

#include "read/profile/profile.h"

/* The function that answers for each of a thread's paths; to be freed. That is the path's own, but
 * for code that samples found in the system, such as "(blocked: sleep)" or memcpy: there it is the
 * nearest caller that the user could change. */
uint32_t *tf_owners_of(const struct tf_profile *profile, const struct tf_profile_thread *thread);
/* Whether it is such code. */
bool tf_has_other_owner(const struct tf_profile *profile, uint32_t function);
/* The one that answers for most of a function's time on a rank, or else the function itself. */
uint32_t tf_main_owner(const struct tf_profile *profile, const struct tf_profile_rank *rank,
                       uint32_t function);

/* A time for each function, all zero. */
double *tf_new_times(const struct tf_profile *profile);
/* Adds `weight` times the thread's exclusive time in one activity, to the paths' owners. */
void tf_add_times(double *times, const struct tf_profile *profile,
                  const struct tf_profile_thread *thread, enum tf_activity activity, double weight);
/* The same for what a rank did before MPI_Init, as far as its intervals tell. It holds for useful
 * functions only. */
void tf_add_times_before_init(double *times, const struct tf_profile_rank *rank, double weight);
/* The function with the most time. Frees `times`. */
uint32_t tf_take_heaviest(double *times, const struct tf_profile *profile, double least);

/* Whether the path is that of `function`, or of something that it calls. */
bool tf_is_beneath(const struct tf_profile_thread *thread, uint32_t path, uint32_t function);

#endif
