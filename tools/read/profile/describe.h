/* What a region of any tool's archive is in a profile: its names, its class and its activity. */
#ifndef TF_PROFILE_DESCRIBE_H
#define TF_PROFILE_DESCRIBE_H

#include "read/archive/archive.h"
#include "read/profile/profile.h"

void tf_describe_region(struct tf_profile_function *function,
                        const struct tf_archive_region *region);

#endif
