/* What an OpenMP region of the profile is. Its name tells, in our traces and in Score-P's. */
#ifndef TF_ANALYSIS_CONSTRUCTS_H
#define TF_ANALYSIS_CONSTRUCTS_H

#include "read/profile/profile.h"

enum tf_construct_kind {
    TF_IS_NO_CONSTRUCT,
    TF_IS_PARALLEL, /* a parallel region, or a thread's part in one */
    TF_IS_BARRIER,  /* or another wait for the work of other threads */
    TF_IS_LOCK_WAIT,
    TF_IS_EXCLUSIVE, /* the body of critical or ordered */
    TF_IS_SOLO,      /* the body of single, master or masked */
    TF_IS_TASK,
    TF_IS_OTHER_CONSTRUCT,
};

enum tf_construct_kind tf_construct_of(const struct tf_profile_function *function);

/* Whether it is the body of critical or ordered, or the wait for that. */
bool tf_is_of_section(const struct tf_profile_function *function);

/* Whether its name has the word, before the place. */
bool tf_construct_says(const struct tf_profile_function *function, const char *word);

#endif
