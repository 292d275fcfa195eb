#include "analysis/constructs.h"

bool tf_construct_says(const struct tf_profile_function *function, const char *word)
{
    return memmem(function->name, strcspn(function->name, "@"), word, strlen(word));
}

bool tf_is_of_section(const struct tf_profile_function *function)
{
    return tf_construct_says(function, "critical") || tf_construct_says(function, "ordered");
}

enum tf_construct_kind tf_construct_of(const struct tf_profile_function *function)
{
    if (function->class_ != TF_CLASS_OPENMP)
        return TF_IS_NO_CONSTRUCT;
    bool excludes = tf_is_of_section(function);
    if (function->activity == TF_ACTIVITY_OPENMP_WAIT)
        return excludes || tf_construct_says(function, "lock") ||
                       tf_construct_says(function, "atomic")
                   ? TF_IS_LOCK_WAIT
                   : TF_IS_BARRIER;
    if (tf_construct_says(function, "parallel") || tf_construct_says(function, "implicit task"))
        return TF_IS_PARALLEL;
    if (tf_construct_says(function, "single") || tf_construct_says(function, "master") ||
        tf_construct_says(function, "masked"))
        return TF_IS_SOLO;
    return excludes                              ? TF_IS_EXCLUSIVE
           : tf_construct_says(function, "task") ? TF_IS_TASK
                                                 : TF_IS_OTHER_CONSTRUCT;
}
