#include "trace/profile/profile.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flush/efficiency.h"
#include "trace/profile/sources.h"

uint64_t tf_json_count(const json_t *object, const char *key)
{
    json_int_t value = json_integer_value(json_object_get(object, key));
    return value > 0 ? (uint64_t)value : 0;
}

const char *tf_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool tf_profile_is_stored(const char *directory)
{
    char *path = tf_format("%s/profile.jsonl", directory);
    bool stored = access(path, F_OK) == 0;
    free(path);
    return stored;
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

static bool is_instrumented(const struct tf_profile *profile, const struct tf_profile_rank *rank)
{
    TF_EACH (thread, rank->threads)
        TF_EACH (path, thread->paths)
            if (thread->kind == TF_THREAD_PROGRAM &&
                profile->functions.at[path->function].class_ == TF_CLASS_FUNCTION)
                return true;
    return false;
}

static void add_up(struct tf_profile *profile, struct tf_profile_rank *rank)
{
    bool instrumented = is_instrumented(profile, rank);
    rank->node = tf_names_add(&profile->hosts, rank->host);
    TF_EACH (thread, rank->threads) {
        thread->counts = thread->kind == TF_THREAD_PROGRAM || !instrumented;
        rank->workers += thread->is_worker;
        if (!thread->counts)
            continue;
        TF_EACH (path, thread->paths) {
            struct tf_profile_function *function = &profile->functions.at[path->function];
            function->sampled |= thread->kind == TF_THREAD_SAMPLES;
            function->calls += thread->kind == TF_THREAD_SAMPLES ? 0 : path->calls;
            function->exclusive += path->exclusive;
            function->inclusive += path->flags & TF_PATH_RECURSIVE ? 0 : path->inclusive;
        }
    }
}

struct tf_profile *tf_profile_load(const char *path)
{
    struct tf_profile *profile = tf_allocate(1, sizeof *profile);
    char *copy = tf_copy_text(path);
    const char *slash = strrchr(path, '/');
    bool names_anchor = strcmp(slash ? slash + 1 : path, "traces.otf2") == 0;
    const char *directory = names_anchor ? dirname(copy) : copy;
    bool good = tf_profile_is_stored(directory) ? tf_profile_read_stored(profile, directory)
                                                : tf_profile_read_timeline(profile, path);
    free(copy);
    if (!good) {
        tf_profile_free(profile);
        return NULL;
    }
    TF_EACH (function, profile->functions)
        function->is_setup = tf_is_mpi_setup(function->name);
    TF_EACH (rank, profile->ranks)
        add_up(profile, rank);
    return profile;
}

void tf_profile_free(struct tf_profile *profile)
{
    if (!profile)
        return;
    TF_EACH (function, profile->functions) {
        free(function->name);
        free(function->mangled);
        free(function->file);
    }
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
    json_decref(profile->summary);
    tf_names_free(&profile->hosts);
    free(profile->functions.at);
    free(profile->ranks.at);
    free(profile->program);
    free(profile);
}
