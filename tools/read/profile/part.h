/* Brings a profile to the part of its run that was asked for. */
#ifndef TF_PROFILE_PART_H
#define TF_PROFILE_PART_H

#include "read/profile/profile.h"

/* Takes the whole run as it was stored. `path` has its timeline, which is the better source for a
 * stretch that it has all calls of, or that is too short for the intervals. False after saying why
 * there is no such part. */
bool tf_narrow_stored(struct tf_profile *profile, const char *path,
                      const struct tf_part_request *request);

#endif
