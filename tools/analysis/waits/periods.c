#include "analysis/waits/periods.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/windows.h"

static bool thins_mpi(const struct tf_summary_reduction *reduction)
{
    return reduction->dropped == TF_DROPPED_FROM_STREAM &&
           (strcmp(reduction->name, tf_stream_name(TF_STREAM_MESSAGE)) == 0 ||
            strcmp(reduction->name, tf_stream_name(TF_STREAM_COLLECTIVE)) == 0);
}

static int by_start(const void *left, const void *right)
{
    const struct tf_period *a = left, *b = right;
    TF_ORDER_BY(a->from, b->from);
    return 0;
}

/* Without what earlier ones have. Its weight is 0 for now if it is typical. */
static void add_window(struct tf_periods *periods, const struct tf_profile *profile,
                       const struct tf_summary_window *window)
{
    uint64_t from = MAX(window->from, profile->part.from), to = MIN(window->to, profile->part.to);
    TF_EACH (other, periods->list) {
        if (other->from <= from && from < other->to)
            from = other->to;
        else if (from <= other->from && other->from < to)
            to = other->from;
    }
    if (from < to && !tf_window_lacks_ranks(profile, window))
        *TF_APPEND(periods->list) = (struct tf_period){from, to, window->slow};
}

static void take_windows(struct tf_periods *periods, const struct tf_profile *profile)
{
    /* Beside steps, a stretch of time is mostly of the start-up. */
    bool has_steps = false;
    TF_EACH (window, profile->windows)
        if (window->slow)
            add_window(periods, profile, window);
        else
            has_steps |= window->steps && !tf_window_lacks_ranks(profile, window);
    TF_EACH (window, profile->windows)
        if (!window->slow && (window->steps || !has_steps))
            add_window(periods, profile, window);
    double slow = 0, typical = 0;
    TF_EACH (period, periods->list)
        *(period->weight > 0 ? &slow : &typical) += (double)(period->to - period->from);
    TF_EACH (period, periods->list)
        if (period->weight <= 0)
            period->weight = (tf_time_held(profile) - slow) / typical;
    tf_sort(periods->list.at, periods->list.count, sizeof *periods->list.at, by_start);
}

struct tf_periods tf_complete_periods(const struct tf_profile *profile)
{
    struct tf_periods periods = {0};
    uint64_t from = profile->part.from, to = profile->part.to;
    for (size_t i = 0; profile->summary && i < profile->summary->reductions.count; i++) {
        const struct tf_summary_reduction *reduction = &profile->summary->reductions.at[i];
        periods.are_windows |= thins_mpi(reduction);
        if (reduction->dropped == TF_DROPPED_LATER_CALLS)
            to = MIN(to, reduction->time);
    }
    if (periods.are_windows)
        take_windows(&periods, profile);
    else if (from < to)
        *TF_APPEND(periods.list) =
            (struct tf_period){from, to, tf_time_held(profile) / (double)(to - from)};
    periods.is_whole = !periods.are_windows && to == profile->part.to;
    return periods;
}

const struct tf_period *tf_period_at(const struct tf_periods *periods, uint64_t time)
{
    const struct tf_period *all = periods->list.at;
    size_t low = 0;
    for (size_t high = periods->list.count; low + 1 < high;) {
        size_t middle = (low + high) / 2;
        *(all[middle].from < time ? &low : &high) = middle;
    }
    return periods->list.count && all[low].from < time && time <= all[low].to ? &all[low] : NULL;
}
