/* The stalls of throttled functions that are no finding. The trace still lacks their exact times.
 */
#include "analysis/findings/detector.h"

static bool is_named(const struct tf_findings *found, uint32_t function)
{
    TF_EACH (finding, found->findings)
        if (finding->kind == TF_FINDING_STALL && finding->function == function)
            return true;
    return false;
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct tf_profile_function *function = &profile->functions.at[i];
        if (function->stalls && !is_named(found, i))
            tf_add_gap(found,
                       tf_format("Exact times of %s of %s, which stalled for about %s.",
                                 tf_plural(function->stalls, "long call").text,
                                 tf_function_label(profile, i),
                                 tf_time((double)function->stalled_time).text),
                       "");
    }
}

const struct tf_detector tf_stalls_detector = {.finish = finish};
