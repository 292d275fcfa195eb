#include "read/profile/load.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "flush/job/efficiency.h"
#include "read/archive/files.h"
#include "read/profile/stored.h"
#include "read/profile/timeline.h"

bool tf_profile_is_stored(const char *directory)
{
    return tf_has_file(directory, "profile.jsonl");
}

bool tf_profile_is_readable(const char *directory, struct tf_error cause)
{
    struct tf_profile *profile = tf_allocate(1, sizeof *profile);
    bool good = tf_profile_read_stored(profile, directory, cause);
    tf_profile_free(profile);
    return good;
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

static bool is_mpi_frame(const char *name)
{
    return strncmp(name + (*name == 'P'), "MPI_", strlen("MPI_")) == 0;
}

/* For an output from before there were trees. Samples from inside MPI repeat time that the MPI call
 * has already. They count for no function, and `inside` gets their time by function. */
static void add_samples(struct tf_profile *profile, const struct tf_profile_thread *thread,
                        uint64_t *inside)
{
    bool *in_mpi = tf_allocate(thread->paths.count, sizeof *in_mpi);
    for (size_t i = 0; i < thread->paths.count; i++) {
        const struct tf_profile_path *path = &thread->paths.at[i];
        struct tf_profile_function *function = &profile->functions.at[path->function];
        in_mpi[i] =
            is_mpi_frame(function->name) || (path->parent != TF_NONE && in_mpi[path->parent]);
        function->sampled |= function->activity != TF_ACTIVITY_MPI;
        if (in_mpi[i]) {
            inside[path->function] += path->exclusive;
        } else {
            function->exclusive += path->exclusive;
            function->inclusive += path->flags & TF_PATH_RECURSIVE ? 0 : path->inclusive;
        }
    }
    free(in_mpi);
}

/* Recursion is folded, so the measured time of a recursive path counts each level again, and can be
 * more than its caller's. */
static void sum_recursive_paths(struct tf_profile_thread *thread)
{
    uint64_t *beneath = tf_allocate(thread->paths.count, sizeof *beneath);
    for (size_t i = thread->paths.count; i-- > 0;) {
        struct tf_profile_path *path = &thread->paths.at[i];
        if (path->flags & TF_PATH_RECURSIVE)
            path->inclusive = path->exclusive + beneath[i];
        if (path->parent != TF_NONE)
            beneath[path->parent] += path->inclusive;
    }
    free(beneath);
}

/* Gives the paths of an output from before there were trees the flags that they would have now. */
static void mark_older_paths(const struct tf_profile *profile, struct tf_profile_thread *thread,
                             bool raw_samples)
{
    thread->outside_estimated |= raw_samples;
    TF_EACH (path, thread->paths) {
        if (raw_samples) {
            path->calls = 0;
            path->flags |= TF_NODE_SAMPLED | TF_ESTIMATED_TIMES;
        } else if (profile->functions.at[path->function].unplaced_time) {
            path->flags |= TF_ESTIMATED_ALL;
        }
    }
}

static void add_up(struct tf_profile *profile, struct tf_profile_rank *rank, uint64_t *inside_mpi)
{
    bool samples_count = !is_instrumented(profile, rank);
    rank->node = tf_names_add(&profile->hosts, rank->host);
    TF_EACH (thread, rank->threads) {
        bool raw_samples = thread->kind == TF_THREAD_SAMPLES && !thread->has_tree;
        thread->counts =
            raw_samples ? samples_count : thread->kind == TF_THREAD_PROGRAM || thread->has_tree;
        rank->workers += thread->is_worker;
        sum_recursive_paths(thread);
        mark_older_paths(profile, thread, raw_samples);
        if (raw_samples && thread->counts)
            add_samples(profile, thread, inside_mpi);
        if (!tf_has_calls(thread->kind) && !thread->has_tree)
            continue;
        TF_EACH (path, thread->paths) {
            struct tf_profile_function *function = &profile->functions.at[path->function];
            function->sampled |= path->flags & TF_NODE_SAMPLED;
            function->calls += path->calls;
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
    char cause[TF_CAUSE_SIZE];
    bool good;
    if (!tf_profile_is_stored(directory))
        good = tf_profile_read_timeline(profile, path);
    else if (!(good = tf_profile_read_stored(profile, directory,
                                             (struct tf_error){cause, sizeof cause})))
        tf_fail("%s", cause);
    free(copy);
    if (!good) {
        tf_profile_free(profile);
        return NULL;
    }
    TF_EACH (function, profile->functions)
        function->is_setup = tf_is_mpi_setup(function->name);
    uint64_t *inside_mpi = tf_allocate(profile->functions.count, sizeof *inside_mpi);
    TF_EACH (rank, profile->ranks)
        add_up(profile, rank, inside_mpi);
    TF_EACH (function, profile->functions) {
        function->estimated |= (function->throttled ? TF_ESTIMATED_ALL : 0) |
                               (function->sampled ? TF_ESTIMATED_TIMES : 0);
        function->sampled &= function->calls == 0;
        if (function->sampled && inside_mpi[function - profile->functions.at] > function->exclusive)
            function->activity = TF_ACTIVITY_MPI;
    }
    free(inside_mpi);
    return profile;
}
