/* Makes a profile from the events of an archive, for slices and for traces from other tools. */
#ifndef TF_PROFILE_TIMELINE_H
#define TF_PROFILE_TIMELINE_H

#include "read/profile/profile.h"

/* Fills in the functions' names, the ranks and the paths; load.c derives the rest. It keeps
 * functions that are there from the stored totals. False after saying why. */
bool tf_profile_read_timeline(struct tf_profile *profile, const char *path,
                              const struct tf_part_request *request);

#endif
