/* The two sources of a profile. Each fills in the functions' names, the ranks and the paths;
 * profile.c derives the rest. On a failure the first leaves its cause, and the second says it. */
#ifndef TF_PROFILE_SOURCES_H
#define TF_PROFILE_SOURCES_H

#include "read/profile/profile.h"

bool tf_profile_read_stored(struct tf_profile *profile, const char *directory,
                            struct tf_error cause);
bool tf_profile_read_timeline(struct tf_profile *profile, const char *path);

/* Sets `is_worker` from the thread's paths. */
void tf_profile_classify(const struct tf_profile *profile, struct tf_profile_thread *thread);

#endif
