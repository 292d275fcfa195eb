#include "read/profile/narrow.h"

#include <math.h>
#include <stdlib.h>

#include "read/profile/rated.h"

void tf_leave_out_rank(struct tf_profile_rank *rank)
{
    char *host = tf_copy_text(rank->host);
    struct tf_profile_ending ending = rank->ending;
    rank->ending.stack.at = NULL;
    tf_profile_rank_free(rank);
    *rank = (struct tf_profile_rank){.host = host, .missing = true, .ending = ending};
}

/* Something that the intervals have, in all of them and in the part. */
struct portion {
    double whole, part;
};

static void add(struct portion *portion, double amount, double overlap)
{
    portion->whole += amount;
    portion->part += amount * overlap;
}

static double share_of(struct portion portion)
{
    return portion.whole > 0 ? portion.part / portion.whole : 0;
}

struct function_portions {
    struct portion time, calls;
    double path_time, path_calls; /* in the whole run */
};

struct narrowing {
    const struct tf_profile *profile;
    double from, to;
    bool instrumented;
    struct function_portions *functions;
    struct portion length;
    struct portion unlisted; /* the time of functions that an interval had no room for */
    struct portion workers[TF_ACTIVITY_N];
    struct tf_profile_span all, rated; /* sums over the part */
};

static void add_span(struct tf_profile_span *sum, const struct tf_profile_span *span, double share)
{
    for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++) {
        sum->main[activity] += share * span->main[activity];
        sum->workers[activity] += share * span->workers[activity];
    }
}

static void cut_span(struct tf_profile_span *span, double from, double to)
{
    struct tf_profile_span cut = {.start = fmax(span->start, from), .end = fmin(span->end, to)};
    add_span(&cut, span, tf_overlap(span, from, to));
    *span = cut;
}

/* Sums the intervals up, and keeps what lies in the part. */
static void cut_intervals(struct narrowing *narrowing, struct tf_profile_rank *rank)
{
    size_t kept = 0;
    TF_EACH (interval, rank->intervals) {
        double overlap = tf_overlap(&interval->all, narrowing->from, narrowing->to);
        double unlisted = tf_sum_of(interval->all.main) + tf_sum_of(interval->all.workers);
        TF_EACH (share, interval->shares) {
            add(&narrowing->functions[share->function].time, share->exclusive, overlap);
            add(&narrowing->functions[share->function].calls, share->calls, overlap);
            unlisted -= share->exclusive;
            share->exclusive *= (float)overlap;
            share->calls *= (float)overlap;
        }
        if (interval->shares.count >= rank->share_limit)
            add(&narrowing->unlisted, fmax(unlisted, 1), overlap);
        add(&narrowing->length, interval->all.end - interval->all.start, overlap);
        for (unsigned activity = 0; activity < TF_ACTIVITY_N; activity++)
            add(&narrowing->workers[activity], interval->all.workers[activity], overlap);
        if (overlap <= 0) {
            free(interval->shares.at);
            continue;
        }
        interval->run_queue_wait *= overlap;
        cut_span(&interval->all, narrowing->from, narrowing->to);
        cut_span(&interval->rated, narrowing->from, narrowing->to);
        add_span(&narrowing->all, &interval->all, 1);
        add_span(&narrowing->rated, &interval->rated, 1);
        rank->intervals.at[kept++] = *interval;
    }
    rank->intervals.count = kept;
}

/* The part's share of a total of which the intervals list only some. */
static double kept_share(const struct narrowing *narrowing, struct portion listed, double total)
{
    if (narrowing->unlisted.whole > 0)
        add(&listed, fmax(0, total - listed.whole), share_of(narrowing->unlisted));
    return listed.whole > 0 ? share_of(listed) : share_of(narrowing->length);
}

/* The same for calls. An interval does not list a function that has no time of its own in it,
 * however much room there is. Those calls keep the share `otherwise`. */
static double kept_calls(const struct function_portions *function, double otherwise)
{
    struct portion calls = function->calls;
    add(&calls, fmax(0, function->path_calls - calls.whole), otherwise);
    return share_of(calls);
}

/* To the intervals, a throttled function is part of its caller, as are samples beside hooks. */
static bool follows_caller(const struct narrowing *narrowing, const struct tf_profile_path *path)
{
    return path->parent != TF_NONE &&
           ((path->flags & TF_ESTIMATED_CALLS) ||
            ((path->flags & TF_NODE_SAMPLED) && narrowing->instrumented));
}

/* Sets the calls, and gives each path's exclusive time, to be freed. */
static double *scale_by_function(const struct narrowing *narrowing,
                                 struct tf_profile_thread *thread)
{
    double *shares = tf_allocate(thread->paths.count, sizeof *shares);
    /* Of the calls of each path, or of its nearest caller that has many. */
    double *paces = tf_allocate(thread->paths.count, sizeof *paces);
    for (size_t i = 0; i < thread->paths.count; i++) {
        struct tf_profile_path *path = &thread->paths.at[i];
        const struct function_portions *own = &narrowing->functions[path->function];
        bool follows = follows_caller(narrowing, path);
        shares[i] =
            follows ? shares[path->parent] : kept_share(narrowing, own->time, own->path_time);
        double pace = path->parent == TF_NONE ? share_of(narrowing->length) : paces[path->parent];
        double calls = follows ? shares[i] : kept_calls(own, pace);
        paces[i] = path->calls > 1 ? calls : pace;
        path->calls = (uint64_t)llround(calls * (double)path->calls);
    }
    free(paces);
    for (size_t i = 0; i < thread->paths.count; i++)
        shares[i] *= (double)thread->paths.at[i].exclusive;
    return shares;
}

/* Sets the time of a main thread or a worker in the part, and how much of that is rated. */
static void narrow_activities(const struct narrowing *narrowing, struct tf_profile_thread *thread)
{
    const struct tf_profile_span *all = &narrowing->all, *rated = &narrowing->rated;
    double useful_before = thread->before[TF_ACTIVITY_USEFUL];
    for (unsigned i = 0; i < TF_ACTIVITY_N; i++) {
        if (!thread->has_lane)
            thread->in_part[i] = share_of(narrowing->workers[i]) *
                                 (thread->before[i] + thread->rated[i] + thread->after[i]);
        double whole = thread->index ? all->workers[i] : all->main[i];
        double part = thread->index ? rated->workers[i] : rated->main[i];
        thread->rated[i] = thread->index == 0 ? part
                           : whole > 0        ? thread->in_part[i] * part / whole
                                              : 0;
        thread->before[i] = fmin(thread->before[i], fmax(0, thread->in_part[i] - thread->rated[i]));
        thread->after[i] = 0;
    }
    /* As in set_times. */
    double excess = tf_sum_of(thread->rated) / (narrowing->to - narrowing->from);
    for (unsigned i = 0; excess > 1 && i < TF_ACTIVITY_N; i++)
        thread->rated[i] /= excess;
    if (useful_before > 0)
        thread->parallel_before *= thread->before[TF_ACTIVITY_USEFUL] / useful_before;
}

/* Scales `times` and `outside` so that each activity has the thread's time in the part. A worker's
 * time outside what hooks recorded is in no activity. */
static void fit_activities(const struct narrowing *narrowing,
                           const struct tf_profile_thread *thread, double *times, double *outside)
{
    const struct tf_profile_function *functions = narrowing->profile->functions.at;
    const struct tf_profile_path *paths = thread->paths.at;
    bool *counted = tf_allocate(thread->paths.count, sizeof *counted);
    double sums[TF_ACTIVITY_N] = {[TF_ACTIVITY_USEFUL] = thread->index == 0 ? *outside : 0};
    for (size_t i = 0; i < thread->paths.count; i++) {
        counted[i] = thread->index == 0 || !(paths[i].flags & TF_NODE_SAMPLED) ||
                     (paths[i].parent != TF_NONE && counted[paths[i].parent]);
        sums[functions[paths[i].function].activity] += counted[i] ? times[i] : 0;
    }
    for (size_t i = 0; i < thread->paths.count; i++) {
        enum tf_activity activity = functions[paths[i].function].activity;
        if (counted[i] && sums[activity] > 0)
            times[i] *= thread->in_part[activity] / sums[activity];
    }
    double useful = thread->in_part[TF_ACTIVITY_USEFUL];
    if (thread->index == 0)
        *outside =
            sums[TF_ACTIVITY_USEFUL] > 0 ? useful * *outside / sums[TF_ACTIVITY_USEFUL] : useful;
    free(counted);
}

static void set_times(struct tf_profile_thread *thread, const double *times, double outside,
                      double length)
{
    double sum = 0;
    for (size_t i = 0; i < thread->paths.count; i++) {
        sum += times[i];
        thread->paths.at[i].inclusive = 0;
    }
    /* Threads are read a moment after an interval ends, so they can have a little more. */
    double scale = sum > length ? length / sum : 1;
    thread->outside_estimated = true;
    thread->outside = (uint64_t)fmax(0, fmin(outside, length - sum));
    for (size_t i = thread->paths.count; i-- > 0;) {
        struct tf_profile_path *path = &thread->paths.at[i];
        path->exclusive = (uint64_t)(scale * times[i]);
        path->inclusive += path->exclusive;
        /* A call that began earlier counts, as it does in a slice. */
        if (path->inclusive && !path->calls && !(path->flags & TF_NODE_SAMPLED))
            path->calls = 1;
        path->flags |= path->flags & TF_NODE_SAMPLED ? TF_ESTIMATED_TIMES : TF_ESTIMATED_ALL;
        if (path->parent != TF_NONE)
            thread->paths.at[path->parent].inclusive += path->inclusive;
    }
}

static void narrow_thread(const struct narrowing *narrowing, struct tf_profile_thread *thread)
{
    double *times = scale_by_function(narrowing, thread);
    double outside = share_of(narrowing->length) * (double)thread->outside;
    if (thread->index == 0 || thread->is_worker) {
        narrow_activities(narrowing, thread);
        fit_activities(narrowing, thread, times, &outside);
    }
    set_times(thread, times, outside, narrowing->to - narrowing->from);
    free(times);
}

void tf_drop_empty_paths(struct tf_profile_thread *thread)
{
    struct tf_profile_path *paths = thread->paths.at;
    uint32_t *places = tf_allocate(thread->paths.count, sizeof *places), kept = 0;
    for (size_t i = thread->paths.count; i-- > 0;)
        if ((places[i] |= paths[i].inclusive || paths[i].calls) && paths[i].parent != TF_NONE)
            places[paths[i].parent] = 1;
    for (size_t i = 0; i < thread->paths.count; i++) {
        if (!places[i])
            continue;
        paths[kept] = paths[i];
        if (paths[kept].parent != TF_NONE)
            paths[kept].parent = places[paths[kept].parent];
        places[i] = kept++;
    }
    thread->paths.count = kept;
    free(places);
}

void tf_narrow_by_intervals(const struct tf_profile *profile, struct tf_profile_rank *rank)
{
    struct narrowing narrowing = {
        .profile = profile,
        .from = (double)profile->part.from,
        .to = (double)profile->part.to,
        .instrumented = tf_is_instrumented(profile, rank),
        .functions = tf_allocate(profile->functions.count, sizeof *narrowing.functions)};
    TF_EACH (thread, rank->threads)
        TF_EACH (path, thread->paths) {
            if (thread->kind != TF_THREAD_PROGRAM && !thread->has_tree)
                break;
            narrowing.functions[path->function].path_time += (double)path->exclusive;
            narrowing.functions[path->function].path_calls += (double)path->calls;
        }
    cut_intervals(&narrowing, rank);
    TF_EACH (thread, rank->threads)
        narrow_thread(&narrowing, thread);
    rank->start = (uint64_t)fmin(fmax((double)rank->start, narrowing.from), narrowing.to);
    rank->end = (uint64_t)fmin(fmax((double)rank->end, narrowing.from), narrowing.to);
    free(narrowing.functions);
}
