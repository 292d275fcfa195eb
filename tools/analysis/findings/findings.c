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
                                   .to = (double)profile->part.to};
    return finding;
}

void tf_add_gap(struct tf_findings *found, char *lack, const char *advice)
{
    *TF_APPEND(found->gaps) = (struct tf_gap){lack, tf_copy_text(advice)};
}

bool tf_is_too_short(const struct tf_findings *found)
{
    const struct tf_lost_time *lost = &found->waiting.lost;
    return lost->job.on[TF_SPENT_USEFUL] < (1 - TF_HEALTHY_LOSS) * lost->elapsed;
}

const char *tf_finding_kind_name(enum tf_finding_kind kind)
{
#define NAME(id, name) name,
    static const char *const names[] = {TF_FINDING_KINDS(NAME)};
    return names[kind];
}

struct tf_source_place tf_place_of(const struct tf_profile *profile,
                                   const struct tf_finding *finding)
{
    if (finding->file)
        return (struct tf_source_place){finding->file, finding->line};
    if (finding->function >= profile->functions.count)
        return (struct tf_source_place){"", 0};
    const struct tf_profile_function *function = &profile->functions.at[finding->function];
    return (struct tf_source_place){function->line ? function->file : "", function->line};
}

char *tf_describe_change(const struct tf_profile *profile, const struct tf_finding *finding)
{
    if (tf_is_ending(finding) || finding->kind == TF_FINDING_UNEXPLAINED)
        return tf_copy_text("");
    struct tf_phrase gain = {""};
    if (finding->cost > 0)
        gain = tf_phrase("about %s (%.0f %% of the run)", tf_time(finding->cost).text,
                         100 * finding->cost / tf_time_held(profile));
    if (finding->function == TF_NONE)
        return *gain.text ? tf_format("Without it the job would gain %s.", gain.text)
                          : tf_copy_text("");
    struct tf_source_place place = tf_place_of(profile, finding);
    return tf_format("Change %s%s%s%s%s%s.", tf_function_label(profile, finding->function),
                     place.line ? " at " : "", basename(place.file),
                     place.line ? tf_phrase(":%u", place.line).text : "",
                     *gain.text ? ", to gain " : "", gain.text);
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

void tf_finding_free(struct tf_finding *finding)
{
    free(finding->ranks.at);
    free(finding->headline);
    free(finding->detail);
    free(finding->evidence);
    free(finding->advice);
    free(finding->file);
    TF_EACH (line, finding->listing)
        free(*line);
    free((void *)finding->listing.at);
}

void tf_findings_free(struct tf_findings *found)
{
    TF_EACH (finding, found->findings)
        tf_finding_free(finding);
    TF_EACH (gap, found->gaps) {
        free(gap->lack);
        free(gap->advice);
    }
    free(found->findings.at);
    free(found->gaps.at);
    tf_waiting_free(&found->waiting);
}
