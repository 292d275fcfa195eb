/* What the trace lacks, from its summary, and the settings that would bring it back. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/detector.h"
#include "analysis/lines/module_file.h"
#include "analysis/reductions.h"
#include "settings/text.h"

#define STRIPPED " is stripped, "

static void find_early_end(struct tf_findings *found, const struct tf_summary *summary)
{
    uint64_t signal = summary->signal, missing = summary->missing_ranks;
    bool is_told = false;
    TF_EACH (finding, found->findings)
        is_told |= tf_is_ending(finding);
    if (strcmp(summary->state, "snapshot") == 0)
        tf_add_gap(found, tf_copy_text("The rest of the run: this is a snapshot."), "");
    else if (!summary->complete && !is_told)
        tf_add_gap(found,
                   signal ? tf_format("A normal end: the job died of signal %" PRIu64 ".", signal)
                          : tf_copy_text("A normal end: the job was aborted or killed."),
                   "");
    if (missing)
        tf_add_gap(found,
                   tf_format("All of %s, which left no image.", tf_plural(missing, "rank").text),
                   "TRACEFIT_PERSIST=DIR keeps the buffer through SIGKILL.");
}

/* As TRACEFIT_BUFFER_SIZE takes it, rounded up. */
static struct tf_phrase size_setting(uint64_t bytes)
{
    double mebibytes = ceil((double)bytes / (1 << 20));
    return mebibytes < 10240 ? tf_phrase("%.0fM", mebibytes)
                             : tf_phrase("%.0fG", ceil(mebibytes / 1024));
}

static struct tf_phrase larger_buffer(const struct tf_summary *summary)
{
    uint64_t more = summary->keep_more_bytes;
    uint64_t all = summary->keep_all_bytes;
    if (more == 0)
        return tf_phrase("A larger TRACEFIT_BUFFER_SIZE keeps more.");
    if (all <= more)
        return tf_phrase("TRACEFIT_BUFFER_SIZE=%s would keep about all.", size_setting(more).text);
    return tf_phrase("TRACEFIT_BUFFER_SIZE=%s would keep more, and about %s all.",
                     size_setting(more).text, size_setting(all).text);
}

static void find_reductions(struct tf_findings *found, const struct tf_summary *summary)
{
    uint64_t seen = summary->calls_seen, kept = summary->calls_kept;
    char *for_disk = tf_list_dropped(summary, true), *for_buffer = tf_list_dropped(summary, false);
    const char *where = summary->windows.count ? "Outside the windows" : "In the timeline";
    if (for_disk)
        tf_add_gap(found,
                   tf_format("%s, to fit %s on disk: %s. The totals count every call.", where,
                             tf_size((double)summary->trace_size_bytes).text, for_disk),
                   "A larger TRACEFIT_TRACE_SIZE, or off, keeps more.");
    if (for_buffer)
        tf_add_gap(found,
                   for_disk ? tf_format("%s, to fit the buffer: %s.", where, for_buffer)
                            : tf_format("%s: %s. The totals count every call.", where, for_buffer),
                   larger_buffer(summary).text);
    if (!for_disk && !for_buffer && kept < seen)
        tf_add_gap(found,
                   tf_format("%s are in the totals only.", tf_plural(seen - kept, "call").text),
                   "TRACEFIT_LEVEL=full draws all but the unsuccessful polls.");
    free(for_disk);
    free(for_buffer);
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
        tf_add_gap(
            found,
            tf_format("Calls and exact totals of %s, such as %s.",
                      tf_plural(count, "throttled function").text,
                      tf_function_label(profile, (uint32_t)(busiest - profile->functions.at))),
            "A larger TRACEFIT_OVERHEAD, or off, keeps them.");
}

static bool has_hook(const struct tf_summary *summary, enum tf_hook hook)
{
    return tf_texts_have(&summary->hooks, tf_hook_name(hook));
}

/* The module that a warning calls stripped, or null. */
static const struct tf_profile_module *module_in(const struct tf_profile *profile,
                                                 const char *warning)
{
    TF_EACH (module, profile->modules)
        if (tf_starts_with(warning, module->path) &&
            tf_starts_with(warning + strlen(module->path), STRIPPED))
            return module;
    return NULL;
}

/* One whose symbols have come since the run lacks nothing. */
static void find_stripped(struct tf_findings *found, const struct tf_profile *profile)
{
    TF_EACH (warning, profile->summary->warnings) {
        const struct tf_profile_module *module = module_in(profile, *warning);
        if (module && module->stripped) {
            char *advice = tf_symbols_advice(module);
            tf_add_gap(found,
                       tf_format("Lines and some function names: %s is stripped.", module->path),
                       advice);
            free(advice);
        } else if (!module && strstr(*warning, STRIPPED)) {
            tf_add_gap(found, tf_copy_text(*warning), "");
        }
    }
}

static void find_warnings(struct tf_findings *found, const tf_texts *warnings)
{
    TF_EACH (warning, *warnings) {
        if (!strstr(*warning, STRIPPED))
            tf_add_gap(found, tf_copy_text(*warning),
                       strstr(*warning, "table") && strstr(*warning, "full")
                           ? "A larger TRACEFIT_BUFFER_SIZE or TRACEFIT_TABLE_SHARE makes room."
                           : "");
    }
}

static void find_unseen_functions(struct tf_findings *found, const struct tf_summary *summary)
{
    if (has_hook(summary, TF_HOOK_XRAY) || has_hook(summary, TF_HOOK_FENTRY) ||
        has_hook(summary, TF_HOOK_INSTRUMENT))
        return;
    if (has_hook(summary, TF_HOOK_SAMPLE))
        tf_add_gap(found,
                   tf_copy_text(
                       "Calls and exact times of the program's own functions, which were sampled."),
                   "Build it with 'tracefit cc'.");
    else
        tf_add_gap(found, tf_copy_text("The program's own functions."),
                   "Build it with 'tracefit cc', or set TRACEFIT_SAMPLE_PERIOD=auto.");
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    const struct tf_summary *summary = profile->summary;
    if (!summary) {
        tf_add_gap(found,
                   tf_copy_text("A profile: all figures count only the calls in the timeline."),
                   "");
        return;
    }
    find_early_end(found, summary);
    if (summary->overhead.lower_bound)
        tf_add_gap(
            found,
            tf_copy_text("The full cost of tracing: no run can measure how -finstrument-functions "
                         "hinders the optimiser."),
            "On x86-64, rebuilding with the default hooks of 'tracefit cc' removes that cost.");
    find_reductions(found, summary);
    find_throttled(found, profile);
    find_unseen_functions(found, summary);
    find_warnings(found, &summary->warnings);
    find_stripped(found, profile);
}

const struct tf_detector tf_gaps_detector = {.finish = finish};
