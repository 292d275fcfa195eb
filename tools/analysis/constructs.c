#include "analysis/constructs.h"

const char *tf_construct_site(const struct tf_profile_function *function)
{
    const char *at = strchr(function->name, '@');
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static bool says(const struct tf_profile_function *function, const char *word)
{
    return memmem(function->name, strcspn(function->name, "@"), word, strlen(word));
}

enum tf_construct_kind tf_construct_of(const struct tf_profile_function *function)
{
    if (function->class_ != TF_CLASS_OPENMP)
        return TF_IS_NO_CONSTRUCT;
    bool excludes = says(function, "critical") || says(function, "ordered");
    if (function->activity == TF_ACTIVITY_OPENMP_WAIT)
        return excludes || says(function, "lock") || says(function, "atomic") ? TF_IS_LOCK_WAIT
                                                                              : TF_IS_BARRIER;
    if (says(function, "parallel") || says(function, "implicit task"))
        return TF_IS_PARALLEL;
    if (says(function, "single") || says(function, "master") || says(function, "masked"))
        return TF_IS_SOLO;
    return excludes ? TF_IS_EXCLUSIVE : says(function, "task") ? TF_IS_TASK : TF_IS_OTHER_CONSTRUCT;
}
