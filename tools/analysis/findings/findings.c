#include "analysis/findings/findings.h"

#include <stdlib.h>

#define NAME_WIDTH 60

struct tf_finding *tf_add_finding(struct tf_findings *found, const struct tf_profile *profile,
                                  enum tf_finding_kind kind)
{
    struct tf_finding *finding = TF_APPEND(found->findings);
    *finding = (struct tf_finding){.kind = kind,
                                   .function = TF_NONE,
                                   .waits_in = TF_NONE,
                                   .thread = TF_NONE,
                                   .from = (double)profile->part.from,
                                   .to = (double)profile->part.to,
                                   .advice = ""};
    return finding;
}

void tf_add_gap(struct tf_findings *found, char *lack, const char *advice)
{
    *TF_APPEND(found->gaps) = (struct tf_gap){lack, tf_copy_text(advice)};
}

const char *tf_finding_kind_name(enum tf_finding_kind kind)
{
    static const char *const names[] = {
        [TF_FINDING_SLOWDOWN] = "slowdown",           [TF_FINDING_STALL] = "stall",
        [TF_FINDING_EFFICIENCY_DROP] = "unexplained", [TF_FINDING_IMBALANCE] = "imbalance",
        [TF_FINDING_THREAD_IMBALANCE] = "imbalance",  [TF_FINDING_SERIAL] = "serialisation",
        [TF_FINDING_LATE_SENDER] = "late-sender",     [TF_FINDING_COLLECTIVE_WAIT] = "imbalance",
        [TF_FINDING_COMMUNICATION] = "transfer",      [TF_FINDING_MEMORY] = "memory",
    };
    return names[kind];
}

struct tf_phrase tf_rank_phrase(const struct tf_profile *profile, uint32_t rank)
{
    const char *host = profile->ranks.at[rank].host;
    return tf_phrase("rank %u%s%s", rank, *host ? " on " : "", tf_short_name(host, 64).text);
}

void tf_label_functions(struct tf_profile *profile, bool whole)
{
    TF_EACH (function, profile->functions)
        if (!whole)
            function->label = tf_copy_text(tf_short_name(function->name, NAME_WIDTH).text);
}

const char *tf_function_label(const struct tf_profile *profile, uint32_t function)
{
    if (function >= profile->functions.count)
        return "code that is in no region";
    return profile->functions.at[function].label ?: profile->functions.at[function].name;
}

void tf_findings_free(struct tf_findings *found)
{
    TF_EACH (finding, found->findings) {
        free(finding->ranks.at);
        free(finding->headline);
        free(finding->detail);
    }
    TF_EACH (gap, found->gaps) {
        free(gap->lack);
        free(gap->advice);
    }
    free(found->findings.at);
    free(found->gaps.at);
}
