#include "read/summary/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "image/vocabulary.h"
#include "read/summary/json.h"

static json_t *load(const char *directory, struct tf_error cause)
{
    char *path = tf_format("%s/summary.json", directory), *text = NULL;
    size_t room = 0;
    FILE *file = fopen(path, "r");
    json_error_t error;
    json_t *summary = NULL;
    const char *problem = NULL;
    errno = file ? 0 : errno;
    if (!file || getdelim(&text, &room, '\0', file) <= 0)
        problem = errno ? strerror(errno) : "it is empty";
    else if (!(summary = tf_json_parse(text, &error)))
        problem = error.text;
    else if (tf_json_count(summary, "format") != 1)
        problem = TF_OTHER_FORMAT;
    if (problem) {
        tf_error_set(cause, "cannot read %s: %s", path, problem);
        json_decref(summary);
    }
    if (file)
        fclose(file);
    free(text);
    free(path);
    return problem ? NULL : summary;
}

static struct tf_summary_reduction read_reduction(const json_t *json)
{
    const char *strategy = tf_json_text(json, "strategy");
    struct tf_summary_reduction reduction = {.dropped = TF_DROPPED_LATER_CALLS,
                                             .name = tf_json_text(json, "stream"),
                                             .time = tf_json_count(json, "time_ns"),
                                             .ranks = tf_json_count(json, "ranks")};
    reduction.for_disk = strcmp(tf_json_text(json, "for"), "disk") == 0;
    if (*reduction.name) {
        reduction.dropped = TF_DROPPED_FROM_STREAM;
        reduction.amount = tf_json_count(json, "one_in");
    } else if (strcmp(strategy, "class") == 0) {
        reduction.dropped = TF_DROPPED_CLASS;
        reduction.name = tf_json_text(json, "class");
    } else if (strcmp(strategy, "depth") == 0) {
        reduction.dropped = TF_DROPPED_DEEP_CALLS;
        reduction.amount = tf_json_count(json, "levels");
    } else if (strcmp(strategy, "duration") == 0) {
        reduction.dropped = TF_DROPPED_SHORT_CALLS;
        reduction.amount = tf_json_count(json, "resolution_ns");
    }
    return reduction;
}

static struct tf_summary_window read_window(const json_t *json)
{
    return (struct tf_summary_window){.from = tf_json_count(json, "from_ns"),
                                      .to = tf_json_count(json, "to_ns"),
                                      .slow = strcmp(tf_json_text(json, "reason"), "slow") == 0,
                                      .steps = tf_json_count(json, "steps"),
                                      .ranks = tf_json_count(json, "ranks"),
                                      .slowest = tf_json_count(json, "slowest_ns"),
                                      .usual = tf_json_count(json, "usual_ns")};
}

static struct tf_summary_function read_function(const json_t *json)
{
    return (struct tf_summary_function){.name = tf_json_text(json, "name"),
                                        .region = tf_json_count(json, "region"),
                                        .calls = tf_json_count(json, "calls"),
                                        .kept = tf_json_count(json, "kept"),
                                        .stalls = tf_json_count(json, "stalls"),
                                        .samples = tf_json_count(json, "samples"),
                                        .has_samples = json_object_get(json, "sampled") ||
                                                       tf_json_count(json, "samples")};
}

static tf_texts read_texts(const json_t *array)
{
    tf_texts texts = {0};
    TF_EACH_ITEM (item, array)
        if (json_is_string(item))
            *TF_APPEND(texts) = json_string_value(item);
    return texts;
}

static void read_lists(struct tf_summary *summary, const json_t *json)
{
    summary->hooks = read_texts(json_object_get(json, "hooks"));
    summary->warnings = read_texts(json_object_get(json, "warnings"));
    TF_EACH_ITEM (item, json_object_get(json, "limits"))
        *TF_APPEND(summary->limits) = tf_json_text(item, "name");
    TF_EACH_ITEM (item, json_object_get(json, "reductions"))
        *TF_APPEND(summary->reductions) = read_reduction(item);
    TF_EACH_ITEM (item, json_object_get(json, "windows")) {
        struct tf_summary_window window = read_window(item);
        if (window.from < window.to)
            *TF_APPEND(summary->windows) = window;
    }
    TF_EACH_ITEM (item, json_object_get(json, "throttled"))
        *TF_APPEND(summary->throttled) = (struct tf_summary_throttled){
            tf_json_text(item, "name"), tf_json_count(item, "from_ns"),
            tf_json_count(item, "ranks")};
    TF_EACH_ITEM (item, json_object_get(json, "classes"))
        *TF_APPEND(summary->classes) =
            (struct tf_summary_class){tf_json_text(item, "name"), tf_json_count(item, "seen")};
    TF_EACH_ITEM (item, json_object_get(json, "functions"))
        *TF_APPEND(summary->functions) = read_function(item);
}

/* Release 0.1.0 wrote only the first of these fields. */
static void read_overhead(struct tf_summary *summary, const json_t *json)
{
    summary->overhead = (struct tf_summary_overhead){
        .all = json_number_value(json_object_get(json, "estimated")),
        .running = json_number_value(json_object_get(json, "running")),
        .fixed_ns = tf_json_count(json, "fixed_ns"),
        .lower_bound = json_is_true(json_object_get(json, "lower_bound")) ||
                       tf_texts_have(&summary->hooks, tf_hook_name(TF_HOOK_INSTRUMENT))};
}

struct tf_summary *tf_summary_read(const char *directory, struct tf_error cause)
{
    json_t *json = load(directory, cause);
    if (!json)
        return NULL;
    struct tf_summary *summary = tf_allocate(1, sizeof *summary);
    *summary = (struct tf_summary){
        .json = json,
        .job = tf_json_text(json, "job"),
        .command = tf_json_text(json, "command"),
        .state = tf_json_text(json, "state"),
        .complete = json_is_true(json_object_get(json, "complete")),
        .signal = tf_json_count(json, "signal"),
        .ranks = tf_json_count(json, "ranks"),
        .missing_ranks = json_array_size(json_object_get(json, "missing_ranks")),
        .budget_bytes = tf_json_count(json, "budget_bytes"),
        .keep_more_bytes = tf_json_count(json, "keep_more_bytes"),
        .keep_all_bytes = tf_json_count(json, "keep_all_bytes"),
        .trace_size_bytes = tf_json_count(json, "trace_size_bytes"),
        .buffer_used = json_number_value(json_object_get(json, "buffer_used")),
        .sample_period = (double)tf_json_count(json_object_get(json, "sampling"), "period_ns"),
        .resolution = tf_json_count(json, "resolution_ns"),
        .calls_seen = tf_json_count(json, "calls_seen"),
        .calls_kept = tf_json_count(json, "calls_kept"),
    };
    read_lists(summary, json);
    read_overhead(summary, json_object_get(json, "overhead"));
    return summary;
}

void tf_summary_free(struct tf_summary *summary)
{
    if (!summary)
        return;
    json_decref(summary->json);
    free(summary->hooks.at);
    free(summary->warnings.at);
    free(summary->limits.at);
    free(summary->reductions.at);
    free(summary->windows.at);
    free(summary->throttled.at);
    free(summary->classes.at);
    free(summary->functions.at);
    free(summary);
}

bool tf_texts_have(const tf_texts *texts, const char *text)
{
    TF_EACH (each, *texts)
        if (strcmp(*each, text) == 0)
            return true;
    return false;
}
