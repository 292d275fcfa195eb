/* Spikes, which are rare slow steps, and stalls, which are rare slow calls of a hot function. */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/detector.h"
#include "analysis/findings/slow_steps.h"

#define MOST_FINDINGS 3

typedef TF_ARRAY(struct tf_slow_steps) slow_steps_list;

static void *start(struct tf_archive *archive, const struct tf_profile *profile)
{
    return tf_long_calls_start(archive, profile);
}

static void on_event(void *state, const struct tf_event *event)
{
    tf_long_calls_add(state, event);
}

static int by_function_and_time(const void *left, const void *right)
{
    const struct tf_long_calls *a = left, *b = right;
    TF_ORDER_BY(a->function, b->function);
    TF_ORDER_BY(a->are_outliers, b->are_outliers);
    TF_ORDER_BY(b->time, a->time);
    TF_ORDER_BY(a->rank, b->rank);
    return 0;
}

/* A function may have usual calls on one thread, and hardly any on another. Calls of about the same
 * length are then outliers on both. A thread's two lists of a function are neighbours. */
static void match_outliers(struct tf_long_call_list *list, const struct tf_profile *profile)
{
    double *means = tf_allocate(profile->functions.count, sizeof *means);
    TF_EACH (calls, list->all)
        if (calls->are_outliers)
            means[calls->function] = fmax(means[calls->function], calls->time / calls->count);
    TF_EACH (calls, list->all) {
        const struct tf_long_calls *next = calls + 1;
        bool has_both = next < list->all.at + list->all.count && next->thread == calls->thread &&
                        next->function == calls->function;
        double ratio = means[calls->function] * calls->count / calls->time;
        calls->are_outliers |= !has_both && ratio > 0.5 && ratio < 2;
    }
    free(means);
}

static double overlap_of(const struct tf_long_call *a, const struct tf_long_call *b)
{
    return fmax(0, fmin(a->to, b->to) - fmax(a->from, b->from));
}

/* Whether most of the time of `a` on its worst thread is in `b` too. */
static bool lies_in(const struct tf_slow_steps *a, const struct tf_slow_steps *b)
{
    double all = 0, shared = 0;
    TF_EACH (call, a->worst->longest) {
        all += call->time;
        for (const struct tf_long_calls *other = b->worst; other < b->worst + b->threads; other++)
            for (size_t i = 0; other->rank == a->worst->rank && i < other->longest.count; i++)
                shared += overlap_of(call, &other->longest.at[i]);
    }
    /* Of many calls, the two have kept different ones. */
    return shared >= (a->worst->longest.count < TF_MOST_LONG_CALLS ? 0.4 : 0.1) * all;
}

/* A slow step makes each call on its stack long. The one to name is the outermost that runs in slow
 * steps only. If all run in the others too, it is the one that does least there. */
static bool is_nearer_the_cause(const struct tf_slow_steps *a, const struct tf_slow_steps *b)
{
    if (a->worst->are_outliers != b->worst->are_outliers)
        return b->worst->are_outliers;
    if (!a->worst->are_outliers)
        return a->depth < b->depth;
    /* Samples may have strayed into the usual steps. */
    if (a->worst->all_calls == 0 && fabs(a->worst->all_time / b->worst->all_time - 1) < 0.03)
        return a->depth < b->depth;
    double a_share = a->worst->time / a->worst->all_time;
    double b_share = b->worst->time / b->worst->all_time;
    const struct tf_slow_steps *inner = a->depth > b->depth ? a : b;
    double least = inner->is_stall ? 0.3 : 0.85;
    return inner == a ? a_share >= least * b_share : b_share < least * a_share;
}

/* One cause, and the hot function that stalls with it, if there is one. */
struct slow_cause {
    const struct tf_slow_steps *named, *stalling;
};

static bool find_cause(const slow_steps_list *all, const struct tf_slow_steps *steps,
                       struct slow_cause *cause)
{
    *cause = (struct slow_cause){steps, steps->is_stall ? steps : NULL};
    TF_EACH (other, *all) {
        if (other == steps || !lies_in(steps, other))
            continue;
        if (is_nearer_the_cause(other, steps))
            return false;
        if (other->is_stall && !steps->is_stall &&
            (!cause->stalling || other->depth > cause->stalling->depth))
            cause->stalling = other;
    }
    return true;
}

static void add_ranks(struct tf_finding *finding, const struct tf_profile *profile,
                      const struct tf_slow_steps *steps)
{
    bool *listed = tf_allocate(profile->ranks.count, sizeof *listed);
    for (const struct tf_long_calls *calls = steps->worst; calls < steps->worst + steps->threads;
         calls++) {
        /* A rank with far less has only been disturbed now and then. */
        if (!listed[calls->rank] && calls->time >= steps->worst->time / 10)
            *TF_APPEND(finding->ranks) = calls->rank;
        listed[calls->rank] = true;
    }
    free(listed);
    if (steps->worst->thread->index)
        finding->thread = steps->worst->thread->index;
}

/* The longest call, and the wait of another rank that overlaps it most. */
static void add_case(struct tf_finding *finding, const struct tf_profile *profile,
                     const struct tf_long_calls *worst, const tf_longest_calls *waits)
{
    const struct tf_long_call *longest = worst->longest.at;
    TF_EACH (call, worst->longest)
        longest = call->time > longest->time ? call : longest;
    finding->cause =
        (struct tf_spot){worst->rank, worst->thread->index, longest->from, longest->to};
    double most = longest->time / 2;
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++)
        TF_EACH (wait, waits[rank])
            if (rank != worst->rank && overlap_of(wait, longest) > most) {
                most = overlap_of(wait, longest);
                finding->wait = (struct tf_spot){rank, 0, wait->from, wait->to};
                finding->waits_in = wait->function;
            }
}

static struct tf_phrase describe_ranks(const struct tf_finding *finding,
                                       const struct tf_profile *profile,
                                       const struct tf_slow_steps *steps)
{
    size_t ranks = finding->ranks.count;
    if (ranks == 1)
        return tf_rank_phrase(profile, steps->worst->rank);
    if (steps->together)
        return tf_phrase("%zu ranks at once", ranks);
    return tf_phrase("%zu ranks, most on rank %u", ranks, steps->worst->rank);
}

static char *evidence_of(const struct tf_profile *profile, const struct tf_slow_steps *steps)
{
    const struct tf_profile_function *function = &profile->functions.at[steps->worst->function];
    if (!steps->is_seen)
        return tf_copy_text("Samples in the slow windows. The other slow steps are estimated from "
                            "its total time.");
    return tf_format("%s, less the wait for a CPU.",
                     function->sampled     ? "Samples in long stretches between recorded calls"
                     : function->throttled ? "Long calls that were found while it was throttled"
                                           : "Its long calls in the timeline");
}

static void word_stall(struct tf_finding *finding, const struct tf_profile *profile,
                       struct slow_cause cause, const char *times)
{
    const struct tf_long_calls *hot = cause.stalling->worst;
    bool is_inside = cause.named != cause.stalling;
    finding->headline = tf_format(
        "Stalls, %s: %s stalls %s%s%s.", describe_ranks(finding, profile, cause.named).text,
        tf_function_label(profile, hot->function), times, is_inside ? ", in " : "",
        is_inside ? tf_function_label(profile, finding->function) : "");
    finding->detail = tf_format("A stall takes about %s. The other %s on rank %u take about %s.",
                                tf_time(hot->time / hot->count).text,
                                tf_plural((uint64_t)(hot->all_calls - hot->count), "call").text,
                                hot->rank, tf_time(hot->usual).text);
    finding->advice =
        tf_copy_text("Look for its rare path, such as a refill or a resize, and do that ahead.");
}

static void word_spikes(struct tf_finding *finding, const struct tf_profile *profile,
                        const struct tf_slow_steps *steps, const char *times)
{
    const struct tf_long_calls *worst = steps->worst;
    finding->headline =
        tf_format("Rare slow steps, %s: %s %s %s.", describe_ranks(finding, profile, steps).text,
                  tf_function_label(profile, worst->function),
                  worst->are_outliers ? "is slow" : "runs", times);
    finding->detail = tf_format(
        "Each time adds about %s, and the usual work %s takes %s.",
        tf_time(worst->time / worst->count).text,
        profile->functions.at[worst->function].sampled ? "between recorded calls" : "of a step",
        tf_time(steps->usual_step).text);
    finding->advice = tf_copy_text(
        steps->together ? "Do it less often, or beside the steps on a thread of its own."
                        : "Share it among the ranks, do it less often, or do it beside the steps.");
}

static void add_finding(struct tf_findings *found, const struct tf_profile *profile,
                        struct slow_cause cause, const tf_longest_calls *waits)
{
    const struct tf_slow_steps *steps = cause.named;
    struct tf_finding *finding =
        tf_add_finding(found, profile, cause.stalling ? TF_FINDING_STALL : TF_FINDING_SPIKES);
    finding->function = steps->worst->function;
    finding->cost = steps->cost;
    if (steps->is_seen && steps->worst->longest.count < TF_MOST_LONG_CALLS) {
        finding->from = steps->from;
        finding->to = steps->to;
    }
    add_ranks(finding, profile, steps);
    add_case(finding, profile, steps->worst, waits);
    struct tf_phrase times = tf_phrase("%s%s", steps->is_seen ? "" : "about ",
                                       tf_plural((uint64_t)llround(steps->occasions), "time").text);
    if (cause.stalling)
        word_stall(finding, profile, cause, times.text);
    else
        word_spikes(finding, profile, steps, times.text);
    finding->evidence = evidence_of(profile, steps);
}

static int by_cost(const void *left, const void *right)
{
    const struct tf_slow_steps *a = left, *b = right;
    TF_ORDER_BY(b->cost, a->cost);
    TF_ORDER_BY(a->worst->function, b->worst->function);
    return 0;
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    struct tf_long_call_list list = tf_long_calls_finish(state);
    const struct tf_long_calls *all = list.all.at;
    match_outliers(&list, profile);
    tf_sort(list.all.at, list.all.count, sizeof *all, by_function_and_time);
    slow_steps_list judged = {0};
    for (size_t first = 0, end = 0; first < list.all.count; first = end) {
        while (end < list.all.count && all[end].function == all[first].function &&
               all[end].are_outliers == all[first].are_outliers)
            end++;
        struct tf_slow_steps steps;
        if (tf_judge_long_calls(profile, all + first, end - first, &steps))
            *TF_APPEND(judged) = steps;
    }
    tf_sort(judged.at, judged.count, sizeof *judged.at, by_cost);
    size_t most = found->findings.count + MOST_FINDINGS;
    TF_EACH (steps, judged) {
        struct slow_cause cause;
        if (found->findings.count < most && find_cause(&judged, steps, &cause))
            add_finding(found, profile, cause, list.waits);
    }
    free(judged.at);
    tf_long_call_list_free(&list, profile);
}

const struct tf_detector tf_spikes_detector = {.event_kinds = TF_EVENT_BIT(TF_EVENT_ENTER) |
                                                              TF_EVENT_BIT(TF_EVENT_LEAVE),
                                               .start = start,
                                               .event = on_event,
                                               .finish = finish};
