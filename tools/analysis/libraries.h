/* Exclusive time by library. It adds up to that of all functions. */
#ifndef TF_ANALYSIS_LIBRARIES_H
#define TF_ANALYSIS_LIBRARIES_H

#include "read/profile/profile.h"

struct tf_library_time {
    const char *name;                       /* the file's, or "MPI", "OpenMP", "(kernel)" ... */
    const struct tf_profile_module *module; /* null if it is no one file */
    uint64_t exclusive;
    bool estimated;
    uint32_t heaviest; /* function */
    uint64_t heaviest_time;
};

typedef TF_ARRAY(struct tf_library_time) tf_library_list;

/* Those that have time, by falling time. Free `at`; the rest belongs to `profile`. */
tf_library_list tf_time_by_library(const struct tf_profile *profile);

#endif
