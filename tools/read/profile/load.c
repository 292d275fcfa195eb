#include "read/profile/load.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/command.h"
#include "read/archive/files.h"
#include "read/profile/narrow.h"
#include "read/profile/part.h"
#include "read/profile/rated.h"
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
    bool samples_count = !tf_is_instrumented(profile, rank);
    if (!rank->missing)
        rank->node = tf_names_add(&profile->hosts, rank->host);
    if (profile->part.source == TF_FROM_TIMELINE ||
        profile->part.source == TF_FROM_REDUCED_TIMELINE)
        tf_rate_intervals(rank);
    TF_EACH (thread, rank->threads) {
        bool raw_samples = thread->kind == TF_THREAD_SAMPLES && !thread->has_tree;
        thread->counts =
            raw_samples ? samples_count : thread->kind == TF_THREAD_PROGRAM || thread->has_tree;
        rank->workers += thread->is_worker;
        if (profile->part.cuts_time)
            tf_drop_empty_paths(thread);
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

/* Marks what a part's source makes an estimate, and keeps the windows and messages in it. */
static void finish_part(struct tf_profile *profile)
{
    const struct tf_profile_part *part = &profile->part;
    size_t kept = 0;
    TF_EACH (window, profile->windows)
        if (!part->cuts_time || (window->from < part->to && window->to > part->from))
            profile->windows.at[kept++] = *window;
    profile->windows.count = kept;
    TF_EACH (function, profile->functions) {
        function->missed_calls = MIN(function->missed_calls, function->calls);
        if (part->source == TF_FROM_INTERVALS || part->source == TF_FROM_REDUCED_TIMELINE)
            function->estimated |= function->sampled ? TF_ESTIMATED_TIMES : TF_ESTIMATED_ALL;
    }
    TF_EACH (rank, profile->ranks) {
        kept = 0;
        TF_EACH (sent, rank->sent)
            if (!part->cuts_ranks ||
                (sent->peer < profile->ranks.count && !profile->ranks.at[sent->peer].missing))
                rank->sent.at[kept++] = *sent;
        rank->sent.count = kept;
    }
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            TF_EACH (path, thread->paths)
                if (part->source == TF_FROM_REDUCED_TIMELINE)
                    path->flags |=
                        path->flags & TF_NODE_SAMPLED ? TF_ESTIMATED_TIMES : TF_ESTIMATED_ALL;
}

struct tf_profile *tf_profile_load(const char *path)
{
    return tf_profile_load_part(path, &TF_WHOLE_RUN);
}

struct tf_profile *tf_profile_load_part(const char *path, const struct tf_part_request *request)
{
    struct tf_profile *profile = tf_allocate(1, sizeof *profile);
    profile->part = (struct tf_profile_part){.from = request->from, .to = request->to};
    char *copy = tf_copy_text(path);
    const char *slash = strrchr(path, '/');
    bool names_anchor = strcmp(slash ? slash + 1 : path, "traces.otf2") == 0;
    const char *directory = names_anchor ? dirname(copy) : copy;
    char cause[TF_CAUSE_SIZE];
    bool good;
    if (!tf_profile_is_stored(directory))
        good = tf_profile_read_timeline(profile, path, request);
    else if (!(good = tf_profile_read_stored(profile, directory,
                                             (struct tf_error){cause, sizeof cause})))
        tf_fail("%s", cause);
    else
        good = tf_narrow_stored(profile, path, request);
    free(copy);
    if (!good) {
        tf_profile_free(profile);
        return NULL;
    }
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
    finish_part(profile);
    return profile;
}
