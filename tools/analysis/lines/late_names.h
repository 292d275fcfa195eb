/* Names the functions of a module that was stripped in the run, if its symbols are here now. */
#ifndef TF_LINES_LATE_NAMES_H
#define TF_LINES_LATE_NAMES_H

#include "common/words.h"
#include "read/profile/profile.h"

/* Such a module is no longer `stripped`, and those functions get their files and lines too. */
void tf_add_late_names(struct tf_profile *profile, const struct tf_words *directories);

#endif
