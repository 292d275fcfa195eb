#include "analysis/findings/callers.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/blame.h"

#define LEAST_SHARE 0.02 /* of the run, beneath one caller */

bool *tf_shared_functions(const struct tf_profile *profile)
{
    bool *shared = tf_allocate(profile->functions.count, sizeof *shared);
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads) {
            struct tf_map callers = {0};
            TF_EACH (path, thread->paths) {
                if (path->parent == TF_NONE ||
                    (double)path->inclusive < LEAST_SHARE * tf_time_held(profile) ||
                    profile->functions.at[path->function].activity != TF_ACTIVITY_USEFUL)
                    continue;
                uint32_t caller = thread->paths.at[path->parent].function;
                uint32_t known = tf_map_get(&callers, path->function);
                shared[path->function] |= known != TF_NONE && known != caller;
                tf_map_put(&callers, path->function, caller);
            }
            tf_map_free(&callers);
        }
    return shared;
}

/* The first interval that ends after `time`. */
static size_t interval_at(const struct tf_profile_rank *rank, double time)
{
    size_t low = 0, high = rank->intervals.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rank->intervals.at[middle].all.end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Gives the time since the event before to the open calls at two depths. */
static void add_pair(struct tf_caller_times *callers, const struct tf_profile *profile,
                     const struct tf_archive *archive, const struct tf_event *event, uint64_t since,
                     size_t inner, size_t outer)
{
    const struct tf_profile_rank *rank =
        &profile->ranks.at[archive->locations.at[event->location].rank];
    uint32_t function = event->calls[inner - 1].region, caller = event->calls[outer - 1].region;
    uint32_t index = tf_map_get(&callers->indexes, tf_pair(function, caller));
    if (index == TF_NONE) {
        index = (uint32_t)callers->pairs.count;
        tf_map_put(&callers->indexes, tf_pair(function, caller), index);
        *TF_APPEND(callers->pairs) = (struct tf_caller_series){
            function, caller, tf_allocate(rank->intervals.count, sizeof(double))};
    }
    double from = (double)tf_archive_since(archive, since);
    double to = (double)tf_archive_since(archive, event->time);
    for (size_t i = interval_at(rank, from); i < rank->intervals.count; i++) {
        const struct tf_profile_span *span = &rank->intervals.at[i].all;
        if (span->start >= to)
            break;
        callers->pairs.at[index].time[i] += fmin(to, span->end) - fmax(from, span->start);
    }
}

static bool is_known(const struct tf_profile *profile, const struct tf_event *event, size_t depth)
{
    return depth && event->calls[depth - 1].region < profile->functions.count;
}

void tf_caller_times_add(struct tf_caller_times *callers, const struct tf_profile *profile,
                         const bool *shared, const struct tf_archive *archive,
                         const struct tf_event *event, uint64_t since)
{
    size_t depth = event->depth - (event->depth && event->kind == TF_EVENT_ENTER), owner = depth;
    while (is_known(profile, event, owner) &&
           tf_has_other_owner(profile, event->calls[owner - 1].region))
        owner--;
    if (!is_known(profile, event, owner))
        return;
    if (owner < depth)
        add_pair(callers, profile, archive, event, since, depth, owner);
    if (shared[event->calls[owner - 1].region] && is_known(profile, event, owner - 1))
        add_pair(callers, profile, archive, event, since, owner, owner - 1);
}

void tf_caller_times_free(struct tf_caller_times *callers)
{
    TF_EACH (pair, callers->pairs)
        free(pair->time);
    free(callers->pairs.at);
    tf_map_free(&callers->indexes);
    *callers = (struct tf_caller_times){0};
}
