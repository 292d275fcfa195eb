/* Reads what profile.jsonl has of a rank's contended locks. */
#ifndef TF_PROFILE_LOCKS_H
#define TF_PROFILE_LOCKS_H

#include "read/profile/profile.h"
#include "read/summary/json.h"

void tf_profile_read_locks(const struct tf_profile *profile, struct tf_profile_rank *rank,
                           const json_t *source);

#endif
