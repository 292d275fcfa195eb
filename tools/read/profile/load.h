/* Loads a profile from whichever source a trace has, and adds up the totals of its functions. */
#ifndef TF_PROFILE_LOAD_H
#define TF_PROFILE_LOAD_H

#include "read/profile/profile.h"

/* Takes an output directory or an .otf2 file. Gives null after saying why. */
struct tf_profile *tf_profile_load(const char *path);
/* The same for a part of the run. What lies outside that counts nowhere. */
struct tf_profile *tf_profile_load_part(const char *path, const struct tf_part_request *request);

/* Whether `directory` has the stored totals. */
bool tf_profile_is_stored(const char *directory);

/* Whether they can be read, with the summary. If not, `cause` says why. */
bool tf_profile_is_readable(const char *directory, struct tf_error cause);

#endif
