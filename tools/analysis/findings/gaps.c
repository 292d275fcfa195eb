/* What the trace lacks, from its summary, and the settings that would bring it back. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/detectors.h"

static void add(struct tf_findings *found, char *lack, const char *remedy)
{
    *TF_APPEND(found->gaps) = (struct tf_gap){lack, tf_copy_text(remedy)};
}

static void find_early_end(struct tf_findings *found, const json_t *summary)
{
    const char *state = tf_json_text(summary, "state");
    size_t missing = json_array_size(json_object_get(summary, "missing_ranks"));
    uint64_t signal = tf_json_count(summary, "signal");
    if (strcmp(state, "snapshot") == 0)
        add(found, tf_copy_text("The rest of the run: this is a snapshot."), "");
    else if (!json_is_true(json_object_get(summary, "complete")))
        add(found,
            signal ? tf_format("A normal end: the job died of signal %" PRIu64 ".", signal)
                   : tf_copy_text("A normal end: the job was aborted or killed."),
            "");
    if (missing)
        add(found, tf_format("All of %s, which left no image.", tf_plural(missing, "rank").text),
            "TRACEFIT_PERSIST=DIR keeps the buffer through SIGKILL.");
}

/* As TRACEFIT_BUFFER_SIZE takes it, rounded up. */
static struct tf_phrase size_setting(uint64_t bytes)
{
    double mebibytes = ceil((double)bytes / (1 << 20));
    return mebibytes < 10240 ? tf_phrase("%.0fM", mebibytes)
                             : tf_phrase("%.0fG", ceil(mebibytes / 1024));
}

static struct tf_phrase larger_buffer(const json_t *summary)
{
    uint64_t more = tf_json_count(summary, "keep_more_bytes");
    uint64_t all = tf_json_count(summary, "keep_all_bytes");
    if (more == 0)
        return tf_phrase("A larger TRACEFIT_BUFFER_SIZE keeps more.");
    if (all <= more)
        return tf_phrase("TRACEFIT_BUFFER_SIZE=%s would keep about all.", size_setting(more).text);
    return tf_phrase("TRACEFIT_BUFFER_SIZE=%s would keep more, and about %s all.",
                     size_setting(more).text, size_setting(all).text);
}

/* What one step leaves out, or "" if a later step of its kind says more. */
static struct tf_phrase describe_step(const json_t *steps, size_t index)
{
    const json_t *step = json_array_get(steps, index);
    const char *strategy = tf_json_text(step, "strategy"), *stream = tf_json_text(step, "stream");
    uint64_t one_in = tf_json_count(step, "one_in");
    if (!*stream && strcmp(strategy, "class") == 0)
        return tf_phrase("the class %s", tf_json_text(step, "class"));
    while (++index < json_array_size(steps))
        if (strcmp(tf_json_text(json_array_get(steps, index), "stream"), stream) == 0 &&
            (*stream ||
             strcmp(tf_json_text(json_array_get(steps, index), "strategy"), strategy) == 0))
            return (struct tf_phrase){""};
    if (*stream)
        return one_in ? tf_phrase("all but 1 in %" PRIu64 " %ss", one_in, stream)
                      : tf_phrase("all %ss", stream);
    if (strcmp(strategy, "duration") == 0)
        return tf_phrase("calls under %s",
                         tf_time((double)tf_json_count(step, "resolution_ns")).text);
    if (strcmp(strategy, "depth") == 0)
        return tf_phrase("calls below level %" PRIu64, tf_json_count(step, "levels"));
    return tf_phrase("all after %s", tf_time((double)tf_json_count(step, "time_ns")).text);
}

static void find_reductions(struct tf_findings *found, const json_t *summary)
{
    const json_t *steps = json_object_get(summary, "reductions");
    uint64_t seen = tf_json_count(summary, "calls_seen"),
             kept = tf_json_count(summary, "calls_kept");
    char *list = NULL;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        struct tf_phrase part = describe_step(steps, i);
        if (!*part.text)
            continue;
        char *longer = tf_format("%s%s%s", list ? list : "", list ? ", " : "", part.text);
        free(list);
        list = longer;
    }
    if (list)
        add(found, tf_format("In the timeline: %s. The totals count every call.", list),
            larger_buffer(summary).text);
    else if (kept < seen)
        add(found, tf_format("%s are in the totals only.", tf_plural(seen - kept, "call").text),
            "TRACEFIT_LEVEL=full draws all but the unsuccessful polls.");
    free(list);
}

static void find_throttled(struct tf_findings *found, const struct tf_profile *profile)
{
    const struct tf_profile_function *busiest = NULL;
    uint64_t count = 0;
    TF_EACH (function, profile->functions) {
        count += function->throttled;
        if (function->throttled && (!busiest || function->calls > busiest->calls))
            busiest = function;
    }
    if (busiest)
        add(found,
            tf_format("Calls and exact totals of %s, such as %s.",
                      tf_plural(count, "throttled function").text,
                      tf_short_name(busiest->name, 40).text),
            "A larger TRACEFIT_OVERHEAD, or off, keeps them.");
}

static bool has_hook(const json_t *summary, enum tf_hook hook)
{
    const json_t *hooks = json_object_get(summary, "hooks");
    for (size_t i = 0; i < json_array_size(hooks); i++) {
        const char *name = json_string_value(json_array_get(hooks, i));
        if (name && strcmp(name, tf_hook_name(hook)) == 0)
            return true;
    }
    return false;
}

/* A sampled run meets a dozen stripped system libraries. They share one line, the last. */
static void find_warnings(struct tf_findings *found, const json_t *warnings)
{
    uint64_t stripped = 0;
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        if (warning && strstr(warning, " is stripped, "))
            stripped++;
        else if (warning)
            add(found, tf_copy_text(warning),
                strstr(warning, "table") && strstr(warning, "full")
                    ? "A larger TRACEFIT_BUFFER_SIZE or TRACEFIT_TABLE_SHARE makes room."
                    : "");
    }
    if (stripped)
        add(found,
            tf_format("Some function names in %s; summary.json lists them.",
                      tf_plural(stripped, "stripped file").text),
            "Install their debug files before the run.");
}

void tf_find_gaps(struct tf_findings *found, const struct tf_profile *profile)
{
    const json_t *summary = profile->summary;
    if (!summary) {
        add(found, tf_copy_text("A profile: all figures count only the calls in the timeline."),
            "");
        return;
    }
    find_early_end(found, summary);
    find_reductions(found, summary);
    find_throttled(found, profile);
    if (!has_hook(summary, TF_HOOK_XRAY) && !has_hook(summary, TF_HOOK_INSTRUMENT) &&
        !has_hook(summary, TF_HOOK_SAMPLE))
        add(found, tf_copy_text("The program's own functions."),
            "Build it with 'tracefit cc', or set TRACEFIT_SAMPLE_PERIOD=1ms.");
    find_warnings(found, json_object_get(summary, "warnings"));
}
