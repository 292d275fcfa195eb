/* Throttled functions that stall: their calls are short, but for a few that take very long. */
#include <math.h>

#include "analysis/findings/detector.h"

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct tf_profile_function *function = &profile->functions.at[i];
        double stalled = (double)function->stalled_time;
        if (!function->stalls)
            continue;
        const char *name = tf_function_label(profile, i);
        struct tf_phrase calls = tf_plural(function->stalls, "long call");
        if (stalled < TF_NOTICEABLE_NS) {
            tf_add_gap(found,
                       tf_format("Exact times of %s of %s, which stalled for about %s.", calls.text,
                                 name, tf_time(stalled).text),
                       "");
            continue;
        }
        struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_STALL);
        finding->function = i;
        finding->cost = fmin(stalled, tf_time_held(profile));
        finding->headline =
            tf_format("Stalls: %s spent about %s in %s, of up to %s.", name, tf_time(stalled).text,
                      calls.text, tf_time((double)function->longest_stall).text);
        finding->detail =
            tf_format("It has about %s in all, and was throttled: these were found by sampling.",
                      tf_plural(function->calls, "call").text);
        finding->advice =
            tf_copy_text("The timeline has such calls, with the attribute 'estimated'.");
    }
}

const struct tf_detector tf_stalls_detector = {.finish = finish};
