/* Reads the stacks and endings of profile.jsonl, and says whose code each frame is. */
#ifndef TF_PROFILE_STACKS_H
#define TF_PROFILE_STACKS_H

#include "read/profile/profile.h"

/* For the line of the latest rank, once its threads are read. A function of the user's that is on
 * a stack but has no region is added to the profile's. */
void tf_profile_read_ending(struct tf_profile *profile, const json_t *source);

/* An output from before there were endings has each rank's signal in its summary. */
void tf_profile_read_older_endings(struct tf_profile *profile);

#endif
