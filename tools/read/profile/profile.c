#include "read/profile/profile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/arguments.h"
#include "common/command.h"
#include "common/text.h"
#include "image/openmp.h"
#include "read/profile/waiting.h"

bool tf_is_finalize(const struct tf_profile_function *function)
{
    return strcmp(function->name, "MPI_Finalize") == 0;
}

bool tf_is_helper(const struct tf_profile_thread *thread)
{
    return strstr(thread->name, "(" TF_OPENMP_HELPER_NAME ")");
}

bool tf_is_instrumented(const struct tf_profile *profile, const struct tf_profile_rank *rank)
{
    TF_EACH (thread, rank->threads)
        TF_EACH (path, thread->paths)
            if (thread->kind == TF_THREAD_PROGRAM && !(path->flags & TF_NODE_SAMPLED) &&
                profile->functions.at[path->function].class_ == TF_CLASS_FUNCTION)
                return true;
    return false;
}

bool tf_set_part(struct tf_profile *profile, const struct tf_part_request *request, uint64_t ranks)
{
    struct tf_profile_part *part = &profile->part;
    const struct tf_ranges *wanted = request->ranks;
    if (wanted && !tf_ranks_exist(wanted, ranks))
        return false;
    if (request->from && request->from >= profile->duration) {
        tf_fail("--from lies after the end of the trace, which is %s long",
                tf_time((double)profile->duration).text);
        return false;
    }
    part->from = request->from;
    part->to = MIN(request->to, profile->duration);
    part->cuts_time = part->from > 0 || part->to < profile->duration;
    part->cuts_ranks = wanted && (wanted->at->first > 0 || wanted->at->last < ranks - 1);
    return true;
}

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

void tf_profile_rank_free(struct tf_profile_rank *rank)
{
    TF_EACH (thread, rank->threads) {
        free(thread->name);
        free(thread->paths.at);
        free(thread->stack.at);
    }
    TF_EACH (interval, rank->intervals)
        free(interval->shares.at);
    free(rank->host);
    free(rank->ending.stack.at);
    free(rank->threads.at);
    free(rank->intervals.at);
    free(rank->contentions.at);
    tf_profile_machine_free(&rank->machine);
    free(rank->sent.at);
}

void tf_profile_free(struct tf_profile *profile)
{
    if (!profile)
        return;
    TF_EACH (function, profile->functions) {
        free(function->name);
        free(function->label);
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
    TF_EACH (rank, profile->ranks)
        tf_profile_rank_free(rank);
    tf_summary_free(profile->summary);
    tf_job_waiting_free(profile->waiting);
    tf_names_free(&profile->hosts);
    tf_names_free(&profile->frame_texts);
    tf_map_free(&profile->frame_functions);
    free(profile->functions.at);
    free(profile->ranks.at);
    free(profile->windows.at);
    free(profile->program);
    free(profile);
}
