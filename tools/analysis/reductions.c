#include "analysis/reductions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Rises with how much a reduction drops, among those of its kind. */
static uint64_t severity(const struct tf_summary_reduction *reduction)
{
    if (reduction->dropped == TF_DROPPED_FROM_STREAM && reduction->amount == 0)
        return UINT64_MAX;
    return reduction->dropped == TF_DROPPED_DEEP_CALLS ? ~reduction->amount : reduction->amount;
}

/* Whether another of its kind has dropped more, or as much and later. Each class counts on its own.
 * Ranks take their steps at different times, so the last is not always the one that dropped most.
 */
static bool is_superseded(const struct tf_summary *summary,
                          const struct tf_summary_reduction *reduction)
{
    TF_EACH (other, summary->reductions)
        if (other->dropped == reduction->dropped && strcmp(other->name, reduction->name) == 0 &&
            (severity(other) > severity(reduction) ||
             (severity(other) == severity(reduction) && other > reduction)))
            return true;
    return false;
}

static struct tf_phrase what_is_dropped(const struct tf_summary_reduction *reduction)
{
    switch (reduction->dropped) {
    case TF_DROPPED_SHORT_CALLS:
        return tf_phrase("calls under %s", tf_time((double)reduction->amount).text);
    case TF_DROPPED_DEEP_CALLS:
        return tf_phrase("calls below level %" PRIu64, reduction->amount);
    case TF_DROPPED_CLASS:
        return tf_phrase("the class %s", reduction->name);
    case TF_DROPPED_FROM_STREAM:
        return reduction->amount
                   ? tf_phrase("all but 1 in %" PRIu64 " %ss", reduction->amount, reduction->name)
                   : tf_phrase("all %ss", reduction->name);
    default:
        return tf_phrase("all after %s", tf_time((double)reduction->time).text);
    }
}

char *tf_list_dropped(const struct tf_summary *summary, bool for_disk)
{
    char *list = NULL;
    TF_EACH (reduction, summary->reductions) {
        if (reduction->for_disk != for_disk || is_superseded(summary, reduction))
            continue;
        char *longer = tf_format("%s%s%s", list ? list : "", list ? ", " : "",
                                 what_is_dropped(reduction).text);
        free(list);
        list = longer;
    }
    return list;
}

static struct tf_phrase what_was_done(const struct tf_summary_reduction *reduction)
{
    switch (reduction->dropped) {
    case TF_DROPPED_SHORT_CALLS:
        return tf_phrase("dropped calls shorter than %s", tf_time((double)reduction->amount).text);
    case TF_DROPPED_DEEP_CALLS:
        return tf_phrase("kept %s", tf_plural(reduction->amount, "level").text);
    case TF_DROPPED_CLASS:
        return tf_phrase("dropped the class %s", reduction->name);
    case TF_DROPPED_FROM_STREAM:
        return reduction->amount ? tf_phrase("kept one %s record in %s", reduction->name,
                                             tf_count(reduction->amount).text)
                                 : tf_phrase("dropped every %s", reduction->name);
    default:
        return tf_phrase("ended the timeline");
    }
}

struct tf_phrase tf_describe_reduction(const struct tf_summary_reduction *reduction)
{
    return tf_phrase("%s %s%s", tf_plural(reduction->ranks, "rank").text,
                     what_was_done(reduction).text,
                     reduction->for_disk ? ", to fit TRACEFIT_TRACE_SIZE" : "");
}

struct tf_phrase tf_describe_throttling(const struct tf_summary_throttled *throttled)
{
    return tf_phrase("%s throttled %s", tf_plural(throttled->ranks, "rank").text,
                     tf_short_name(throttled->name, 100).text);
}
