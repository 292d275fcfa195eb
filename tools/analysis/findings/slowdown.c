/* Slowdowns: a function comes to take more time in each step. like_steps.h finds them on a rank. */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/detector.h"
#include "analysis/findings/like_steps.h"
#include "analysis/windows.h"

#define MOST_SLOWDOWNS 2
/* A function that a step calls so often is a helper: its caller decides how often. */
#define CALLS_OF_A_HELPER 20
/* Of the ranks, for longer MPI calls not to be waits for some of them. */
#define NEARLY_ALL 0.9

typedef TF_ARRAY(struct tf_slowdown) slowdown_list;

struct slowdown_search {
    const struct tf_archive *archive;
    const struct tf_profile *profile;
    uint64_t shortest_ticks;
    bool *shared;
    struct tf_caller_times *callers; /* by rank */
};

static void *start(struct tf_archive *archive, const struct tf_profile *profile)
{
    struct slowdown_search *search = tf_allocate(1, sizeof *search);
    *search = (struct slowdown_search){
        archive, profile, tf_archive_ticks(archive, TF_SHORTEST_CALL_NS),
        tf_shared_functions(profile), tf_allocate(profile->ranks.count, sizeof *search->callers)};
    return search;
}

static void on_event(void *state, const struct tf_event *event)
{
    struct slowdown_search *search = state;
    if (event->time > event->previous_time + search->shortest_ticks)
        tf_caller_times_add(&search->callers[search->archive->locations.at[event->location].rank],
                            search->profile, search->shared, search->archive, event,
                            event->previous_time);
}

static bool is_in_mpi(const struct tf_profile *profile, const struct tf_slowdown *slowdown)
{
    return profile->functions.at[slowdown->function].activity == TF_ACTIVITY_MPI;
}

static bool is_called_more(const struct tf_slowdown *slowdown)
{
    return slowdown->callee == TF_NONE &&
           slowdown->calls.high > sqrt(slowdown->factor) * slowdown->calls.low;
}

static uint32_t function_to_change(const struct tf_profile *profile,
                                   const struct tf_slowdown *slowdown)
{
    if (slowdown->callee != TF_NONE)
        return slowdown->callee;
    if (slowdown->caller != TF_NONE)
        return slowdown->caller;
    uint32_t caller =
        tf_main_caller(profile, &profile->ranks.at[slowdown->rank], slowdown->function);
    if (is_in_mpi(profile, slowdown))
        return caller;
    bool is_helper = is_called_more(slowdown) && slowdown->calls.low >= CALLS_OF_A_HELPER;
    return is_helper && caller != TF_NONE &&
                   (double)profile->functions.at[caller].calls >= slowdown->ticks / 2
               ? caller
               : slowdown->function;
}

static char *describe_change(const struct tf_profile *profile, const struct tf_slowdown *slowdown)
{
    const char *name = tf_function_label(profile, slowdown->function);
    const char *verb = slowdown->is_steady ? "grows to take" : "takes";
    if (isinf(slowdown->factor))
        return tf_format("%s becomes heavy", name);
    const struct tf_levels *per_call = &slowdown->per_call;
    if (slowdown->callee == TF_NONE)
        return tf_format("%s %s %.1fx as long", name, verb,
                         per_call->low > 0 && !is_called_more(slowdown)
                             ? per_call->high / per_call->low
                             : slowdown->factor);
    return tf_format("%s makes %s take %.1fx as long", tf_function_label(profile, slowdown->callee),
                     name, slowdown->factor);
}

static char *explain(const struct tf_profile *profile, const struct tf_slowdown *slowdown)
{
    const struct tf_levels *per_call = &slowdown->per_call, *per_tick = &slowdown->per_tick;
    const char *remark =
        slowdown->callee != TF_NONE ? " It was throttled, so only a few were timed."
        : slowdown->whole_rank      ? " The rank's other functions slowed down too."
        : slowdown->calls_throttled ? " That includes the throttled functions that it calls."
                                    : "";
    if (is_called_more(slowdown))
        return tf_format("It is called %.1fx as often, and a call takes %s.%s",
                         slowdown->calls.high / slowdown->calls.low, tf_time(per_call->high).text,
                         remark);
    if (per_call->low > 0)
        return tf_format("A call went from %s to %s.%s", tf_time(per_call->low).text,
                         tf_time(per_call->high).text, remark);
    const char *clock = tf_function_label(profile, slowdown->clock);
    if (slowdown->ticks == 0)
        return tf_format("For each second in %s, it went from %s to %s.", clock,
                         tf_time(1e9 * per_tick->low).text, tf_time(1e9 * per_tick->high).text);
    return tf_format("For each call of %s, it went from %s to %s.%s", clock,
                     tf_time(per_tick->low).text, tf_time(per_tick->high).text, remark);
}

static char *evidence_of(const struct tf_profile *profile, const struct tf_slowdown *slowdown)
{
    if (slowdown->ticks == 0)
        return tf_copy_text("Samples alone: no call counts the steps, so the rest may have got "
                            "faster instead.");
    return tf_format("Its %s time over %s of %s, less the wait for a CPU.",
                     profile->functions.at[slowdown->function].sampled ? "sampled" : "measured",
                     tf_plural((uint64_t)llround(slowdown->ticks), "call").text,
                     tf_function_label(profile, slowdown->clock));
}

static const char *advice_for(const struct tf_profile *profile, const struct tf_slowdown *slowdown)
{
    if (is_in_mpi(profile, slowdown))
        return "The ranks' own work stayed the same. Look for larger messages, or a busy network.";
    if (slowdown->whole_rank)
        return "Look at the host: its clock rate, its memory and its other jobs.";
    if (slowdown->is_steady)
        return "Look for a list or table that grows with each step, and clear it or index it.";
    return "Look at what changes at that time: more data, or a slower way through the code.";
}

static bool is_same_event(const struct tf_profile *profile, const struct tf_slowdown *a,
                          const struct tf_slowdown *b)
{
    return a->function == b->function &&
           (a->is_steady || b->is_steady || fabs(a->from - b->from) < 0.1 * tf_time_held(profile));
}

/* One cause gets one finding. Slow steps that come in a bunch look like a slowdown too. */
static bool is_explained(const struct tf_findings *found, const struct tf_slowdown *slowdown)
{
    TF_EACH (finding, found->findings) {
        if (finding->kind != TF_FINDING_SPIKES && finding->kind != TF_FINDING_STALL)
            continue;
        double overlap = fmin(finding->to, slowdown->to) - fmax(finding->from, slowdown->from);
        TF_EACH (rank, finding->ranks)
            if (*rank == slowdown->rank && overlap > 0 && finding->cost >= slowdown->loss / 2)
                return true;
    }
    return false;
}

/* Moves the slowdowns that are like `worst` out of the list, and into the finding's ranks. */
static struct tf_phrase take_company(struct tf_finding *finding, const struct tf_profile *profile,
                                     const struct tf_slowdown *worst, slowdown_list *slowdowns)
{
    size_t left = 0, on_its_host = 0;
    TF_EACH (slowdown, *slowdowns) {
        if (!is_same_event(profile, worst, slowdown)) {
            slowdowns->at[left++] = *slowdown;
            continue;
        }
        *TF_APPEND(finding->ranks) = slowdown->rank;
        on_its_host +=
            profile->ranks.at[slowdown->rank].node == profile->ranks.at[worst->rank].node;
    }
    slowdowns->count = left;
    size_t ranks = finding->ranks.count;
    if (ranks == 1)
        return (struct tf_phrase){""};
    if (ranks == tf_ranks_present(profile))
        return ranks == 2 ? tf_phrase(", as on both ranks")
                          : tf_phrase(", as on all %zu ranks", ranks);
    return tf_phrase(", as on %s%s", tf_plural(ranks - 1, "other rank").text,
                     on_its_host == ranks ? " of that host" : "");
}

static void add_worst(struct tf_findings *found, const struct tf_profile *profile,
                      slowdown_list *slowdowns)
{
    struct tf_slowdown worst = slowdowns->at[0];
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_SLOWDOWN);
    struct tf_phrase company = take_company(finding, profile, &worst, slowdowns), until = {""};
    if (!worst.to_the_end)
        until = tf_phrase(" to %s", tf_time(worst.to).text);
    finding->function = function_to_change(profile, &worst);
    finding->from = worst.from;
    finding->to = worst.to;
    finding->cost = worst.loss;
    char *change = describe_change(profile, &worst);
    bool has_caller = worst.caller != TF_NONE && worst.callee == TF_NONE;
    finding->headline =
        tf_format("Slowdown from %s%s, %s: %s%s%s%s.", tf_time(worst.from).text, until.text,
                  tf_rank_phrase(profile, worst.rank).text, change, has_caller ? ", for " : "",
                  has_caller ? tf_function_label(profile, worst.caller) : "", company.text);
    free(change);
    finding->detail = explain(profile, &worst);
    finding->evidence = evidence_of(profile, &worst);
    finding->advice = tf_copy_text(advice_for(profile, &worst));
}

static int by_loss(const void *left, const void *right)
{
    const struct tf_slowdown *a = left, *b = right;
    TF_ORDER_BY(b->loss, a->loss);
    TF_ORDER_BY(a->rank, b->rank);
    return 0;
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    struct slowdown_search *search = state;
    slowdown_list in_work = {0}, in_mpi = {0};
    for (size_t rank = 0; rank < profile->ranks.count; rank++) {
        struct tf_rank_series series =
            tf_rank_series_of(profile, &profile->ranks.at[rank], &search->callers[rank]);
        struct tf_slowdown slowdown;
        if (tf_find_slowdown(&series, TF_ACTIVITY_USEFUL, &slowdown)) {
            if (!is_explained(found, &slowdown))
                *TF_APPEND(in_work) = slowdown;
        } else if (tf_find_slowdown(&series, TF_ACTIVITY_MPI, &slowdown)) {
            *TF_APPEND(in_mpi) = slowdown;
        }
        tf_rank_series_free(&series);
        tf_caller_times_free(&search->callers[rank]);
    }
    bool is_of_mpi = !in_work.count && !profile->part.cuts_ranks &&
                     (double)in_mpi.count >= NEARLY_ALL * (double)tf_ranks_present(profile);
    slowdown_list *slowdowns = is_of_mpi ? &in_mpi : &in_work;
    tf_sort(slowdowns->at, slowdowns->count, sizeof *slowdowns->at, by_loss);
    for (unsigned i = 0; i < (is_of_mpi ? 1 : MOST_SLOWDOWNS) && slowdowns->count; i++)
        add_worst(found, profile, slowdowns);
    free(in_work.at);
    free(in_mpi.at);
    free(search->shared);
    free(search->callers);
    free(search);
}

const struct tf_detector tf_slowdown_detector = {.event_kinds = TF_EVENT_BIT(TF_EVENT_ENTER) |
                                                                TF_EVENT_BIT(TF_EVENT_LEAVE),
                                                 .start = start,
                                                 .event = on_event,
                                                 .finish = finish};
