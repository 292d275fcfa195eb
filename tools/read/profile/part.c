#include "read/profile/part.h"

#include <math.h>
#include <stdlib.h>

#include "read/profile/narrow.h"
#include "read/profile/rated.h"
#include "read/profile/timeline.h"

/* A part that is shorter than so many intervals would mostly show what lies beside it. */
#define LEAST_INTERVALS 2

static bool has_every_call(const struct tf_profile *profile)
{
    const struct tf_profile_part *part = &profile->part;
    TF_EACH (function, profile->functions)
        if (function->throttled)
            return false;
    TF_EACH (window, profile->windows)
        if (window->from <= part->from && part->to <= window->to &&
            window->ranks >= part->recorded_ranks)
            return true;
    return profile->summary->calls_seen > 0 &&
           profile->summary->calls_kept >= profile->summary->calls_seen;
}

/* Where hooks saw only MPI and OpenMP, the stored tree says more than the timeline. */
static bool rests_on_samples(const struct tf_profile *profile)
{
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            if (thread->kind == TF_THREAD_SAMPLES && !tf_is_instrumented(profile, rank))
                return true;
    return false;
}

/* The longest that reaches into the part; infinite if a rank has none at all. */
static double longest_interval(const struct tf_profile *profile)
{
    double longest = 0;
    TF_EACH (rank, profile->ranks) {
        if (!rank->missing && rank->intervals.count == 0)
            return INFINITY;
        TF_EACH (interval, rank->intervals)
            if (tf_overlap(&interval->all, (double)profile->part.from, (double)profile->part.to) >
                0)
                longest = fmax(longest, interval->all.end - interval->all.start);
    }
    return longest > 0 ? longest : INFINITY;
}

static void choose_source(struct tf_profile *profile)
{
    struct tf_profile_part *part = &profile->part;
    double interval = longest_interval(profile);
    bool complete = has_every_call(profile);
    if ((double)(part->to - part->from) >= LEAST_INTERVALS * interval &&
        (!complete || rests_on_samples(profile))) {
        part->source = TF_FROM_INTERVALS;
        part->interval = interval;
    } else {
        part->source = complete ? TF_FROM_TIMELINE : TF_FROM_REDUCED_TIMELINE;
    }
}

/* The timeline does not know how long a rank waited for a CPU or a lock, which idle threads are
 * workers, or how it ended. */
static void take_over(struct tf_profile_rank *rank, struct tf_profile_rank *stored)
{
    rank->contentions = stored->contentions;
    stored->contentions.at = NULL;
    rank->machine = stored->machine;
    stored->machine = (struct tf_profile_machine){0};
    rank->ending = stored->ending;
    stored->ending.stack.at = NULL;
    TF_EACH (interval, rank->intervals)
        TF_EACH (own, stored->intervals)
            interval->run_queue_wait +=
                own->run_queue_wait * tf_overlap(&own->all, interval->all.start, interval->all.end);
    TF_EACH (thread, rank->threads)
        TF_EACH (own, stored->threads)
            if (own->index == thread->index) {
                thread->is_worker = own->is_worker;
                thread->lock_wait = own->lock_wait;
                thread->stack = own->stack;
                own->stack = (tf_frame_list){0};
            }
}

static bool read_again_from_timeline(struct tf_profile *profile, const char *path,
                                     const struct tf_part_request *request)
{
    __typeof__(profile->ranks) stored = profile->ranks;
    profile->ranks = (__typeof__(stored)){0};
    bool good = tf_profile_read_timeline(profile, path, request);
    for (size_t i = 0; i < stored.count; i++) {
        if (good && i < profile->ranks.count)
            take_over(&profile->ranks.at[i], &stored.at[i]);
        tf_profile_rank_free(&stored.at[i]);
    }
    free(stored.at);
    return good;
}

static void scale(uint64_t *value, double share)
{
    *value = (uint64_t)(share * (double)*value);
}

/* What is stored of a function beside its paths is for the whole run. The part gets its share. */
static void narrow_function(struct tf_profile_function *function, double share)
{
    uint64_t *amounts[] = {&function->calls,        &function->inclusive,
                           &function->missed_calls, &function->unplaced_time,
                           &function->calls_error,  &function->time_error};
    for (size_t i = 0; i < sizeof amounts / sizeof *amounts; i++)
        scale(amounts[i], share);
    function->has_error &= function->time_error > 0;
    function->kept = function->stalls = function->stalled_time = function->longest_stall = 0;
}

static double leave_out_ranks(struct tf_profile *profile, const struct tf_ranges *ranks)
{
    double held = 0;
    TF_EACH (rank, profile->ranks) {
        if (ranks && !tf_ranges_contain(ranks, (uint64_t)(rank - profile->ranks.at)))
            tf_leave_out_rank(rank);
        held += !rank->missing;
    }
    return held / fmax(1, (double)profile->part.recorded_ranks);
}

bool tf_narrow_stored(struct tf_profile *profile, const char *path,
                      const struct tf_part_request *request)
{
    struct tf_profile_part *part = &profile->part;
    TF_EACH (rank, profile->ranks)
        part->recorded_ranks += !rank->missing;
    if (!tf_set_part(profile, request, profile->ranks.count))
        return false;
    TF_EACH (rank, profile->ranks)
        tf_rate_intervals(rank);
    if (!tf_is_part(profile))
        return true;
    double share = leave_out_ranks(profile, request->ranks);
    if (part->cuts_time)
        choose_source(profile);
    bool from_timeline =
        part->source == TF_FROM_TIMELINE || part->source == TF_FROM_REDUCED_TIMELINE;
    share *= from_timeline ? 0 : tf_time_held(profile) / fmax(1, (double)profile->duration);
    TF_EACH (function, profile->functions) {
        narrow_function(function, share);
        if (part->source == TF_FROM_TIMELINE)
            function->estimated = 0;
    }
    if (from_timeline)
        return read_again_from_timeline(profile, path, request);
    TF_EACH (rank, profile->ranks)
        if (part->source == TF_FROM_INTERVALS)
            tf_narrow_by_intervals(profile, rank);
    return true;
}
