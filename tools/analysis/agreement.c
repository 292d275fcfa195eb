#include "analysis/agreement.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "read/archive/files.h"
#include "read/profile/profile.h"

#define DISAGREE(archive, ...) TF_FAULT(&(archive)->faults, SUMMARY, __VA_ARGS__)

static void compare_property(struct tf_archive *archive, const json_t *summary, const char *key,
                             const char *property)
{
    char *value = tf_archive_property(archive, property);
    char *field = json_dumps(json_object_get(summary, key), JSON_ENCODE_ANY);
    if (value && (!field || strcmp(value, field) != 0))
        DISAGREE(archive, "\"%s\" is %s, but the archive's %s is %s", key,
                 field ? field : "missing", property, value);
    free(field);
    free(value);
}

/* A call that a fiber switch has split is in the timeline more than once. */
static bool has_split_calls(const json_t *summary)
{
    const json_t *limits = json_object_get(summary, "limits");
    for (size_t i = 0; i < json_array_size(limits); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(limits, i), "name"));
        if (name && strcmp(name, "split") == 0)
            return true;
    }
    return false;
}

/* Returns the function's region, or TF_NONE. */
static uint32_t compare_function(struct tf_archive *archive, const json_t *function,
                                 const uint64_t *calls, bool split)
{
    const char *name = json_string_value(json_object_get(function, "name"));
    uint32_t region = tf_archive_index(archive, TF_DEF_REGION, tf_json_count(function, "region"));
    if (!name || region == TF_NONE || strcmp(name, archive->regions.at[region].name) != 0) {
        DISAGREE(archive, "'%s' is not the archive's region %" PRIu64, name ? name : "",
                 tf_json_count(function, "region"));
        return TF_NONE;
    }
    uint64_t kept = tf_json_count(function, "kept");
    /* Samples are drawn as calls too, without being counted as such. */
    bool sampled = json_object_get(function, "sampled") || tf_json_count(function, "samples") ||
                   tf_json_count(function, "calls") == 0;
    if (sampled ? kept > calls[region] : kept != calls[region])
        DISAGREE(archive, "it says that %" PRIu64 " calls of '%s' were kept; there are %" PRIu64,
                 kept, name, calls[region]);
    if (!sampled && !split && kept > tf_json_count(function, "calls"))
        DISAGREE(archive, "more calls of '%s' were kept than seen", name);
    return region;
}

static void compare_functions(struct tf_archive *archive, const json_t *summary,
                              const uint64_t *calls)
{
    const json_t *functions = json_object_get(summary, "functions");
    bool *listed = tf_allocate(archive->regions.count, sizeof *listed);
    uint64_t kept = 0;
    bool split = has_split_calls(summary);
    for (size_t i = 0; i < json_array_size(functions); i++) {
        uint32_t region = compare_function(archive, json_array_get(functions, i), calls, split);
        if (region != TF_NONE)
            listed[region] = true;
        kept += tf_json_count(json_array_get(functions, i), "kept");
    }
    for (size_t region = 0; region < archive->regions.count; region++)
        if (calls[region] && !listed[region])
            DISAGREE(archive, "'%s' is in the timeline but not among the functions",
                     archive->regions.at[region].name);
    if (kept != tf_json_count(summary, "calls_kept"))
        DISAGREE(archive, "\"calls_kept\" is %" PRIu64 ", but the functions add up to %" PRIu64,
                 tf_json_count(summary, "calls_kept"), kept);
    free(listed);
}

static void compare(struct tf_archive *archive, const json_t *summary, const uint64_t *calls)
{
    if (tf_json_count(summary, "ranks") != archive->ranks)
        DISAGREE(archive, "it has %" PRIu64 " ranks, the archive %u",
                 tf_json_count(summary, "ranks"), archive->ranks);
    compare_property(archive, summary, "complete", "TRACEFIT::COMPLETE");
    compare_property(archive, summary, "resolution_ns", "TRACEFIT::RESOLUTION_NS");
    compare_property(archive, summary, "calls_seen", "TRACEFIT::CALLS_SEEN");
    compare_property(archive, summary, "calls_kept", "TRACEFIT::CALLS_KEPT");
    compare_functions(archive, summary, calls);
}

void tf_check_agreement(struct tf_archive *archive, const uint64_t *calls)
{
    char text[TF_CAUSE_SIZE];
    struct tf_error cause = {text, sizeof text};
    bool has_profile = tf_profile_is_stored(archive->directory);
    if (has_profile || tf_has_file(archive->directory, "summary.json")) {
        json_t *summary = tf_summary_read(archive->directory, cause);
        if (summary)
            compare(archive, summary, calls);
        if (!summary || (has_profile && !tf_profile_is_readable(archive->directory, cause)))
            TF_FAULT(&archive->faults, FILE, "%s", text);
        json_decref(summary);
    }
}
