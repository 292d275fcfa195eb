/* Reads profile.jsonl, a line at a time, and summary.json. See docs/formats.md. */
#ifndef TF_PROFILE_STORED_H
#define TF_PROFILE_STORED_H

#include "read/profile/profile.h"

/* Fills in the functions' names, the ranks and the paths; load.c derives the rest. False with the
 * `cause`. */
bool tf_profile_read_stored(struct tf_profile *profile, const char *directory,
                            struct tf_error cause);

/* The same in little memory: of each rank it keeps only the host and the ending. */
bool tf_profile_read_endings(struct tf_profile *profile, const char *directory);

#endif
