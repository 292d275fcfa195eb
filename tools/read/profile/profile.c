#include "read/profile/profile.h"

#include <stdlib.h>

void tf_profile_classify(const struct tf_profile *profile, struct tf_profile_thread *thread)
{
    if (thread->index == 0 || thread->kind != TF_THREAD_PROGRAM)
        return;
    TF_EACH (path, thread->paths) {
        const struct tf_profile_function *function = &profile->functions.at[path->function];
        thread->is_worker |=
            function->class_ == TF_CLASS_OPENMP || function->activity == TF_ACTIVITY_MPI;
    }
}

void tf_profile_free(struct tf_profile *profile)
{
    if (!profile)
        return;
    TF_EACH (function, profile->functions) {
        free(function->name);
        free(function->mangled);
        free(function->file);
        free(function->modules.at);
        free(function->addresses.at);
    }
    TF_EACH (module, profile->modules) {
        free(module->path);
        free(module->build_id);
    }
    free(profile->modules.at);
    TF_EACH (rank, profile->ranks) {
        TF_EACH (thread, rank->threads) {
            free(thread->name);
            free(thread->paths.at);
        }
        TF_EACH (interval, rank->intervals)
            free(interval->shares.at);
        free(rank->host);
        free(rank->threads.at);
        free(rank->intervals.at);
        free(rank->sent.at);
    }
    tf_summary_free(profile->summary);
    tf_names_free(&profile->hosts);
    free(profile->functions.at);
    free(profile->ranks.at);
    free(profile->windows.at);
    free(profile->program);
    free(profile);
}
