#include "analysis/agreement.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "read/archive/files.h"
#include "read/profile/load.h"

#define DISAGREE(archive, ...) TF_FAULT(&(archive)->faults, SUMMARY, __VA_ARGS__)

static void compare_property(struct tf_archive *archive, const struct tf_summary *summary,
                             const char *key, const char *property)
{
    char *value = tf_archive_property(archive, property);
    char *field = json_dumps(json_object_get(summary->json, key), JSON_ENCODE_ANY);
    if (value && (!field || strcmp(value, field) != 0))
        DISAGREE(archive, "\"%s\" is %s, but the archive's %s is %s", key,
                 field ? field : "missing", property, value);
    free(field);
    free(value);
}

/* Returns the function's region, or TF_NONE. */
static uint32_t compare_function(struct tf_archive *archive,
                                 const struct tf_summary_function *function, const uint64_t *calls,
                                 bool split)
{
    const char *name = function->name;
    uint32_t region = tf_archive_index(archive, TF_DEF_REGION, function->region);
    if (region == TF_NONE || strcmp(name, archive->regions.at[region].name) != 0) {
        DISAGREE(archive, "'%s' is not the archive's region %" PRIu64, name, function->region);
        return TF_NONE;
    }
    /* Samples and stalls are drawn as calls too, without being counted as such. */
    bool sampled = function->has_samples || function->calls == 0;
    if (function->kept > calls[region] ||
        (!sampled && calls[region] - function->kept > function->stalls))
        DISAGREE(archive, "it says that %" PRIu64 " calls of '%s' were kept; there are %" PRIu64,
                 function->kept, name, calls[region]);
    if (!sampled && !split && function->kept > function->calls)
        DISAGREE(archive, "more calls of '%s' were kept than seen", name);
    return region;
}

static void compare_functions(struct tf_archive *archive, const struct tf_summary *summary,
                              const uint64_t *calls)
{
    bool *listed = tf_allocate(archive->regions.count, sizeof *listed);
    uint64_t kept = 0;
    /* A call that a fiber switch has split is in the timeline more than once. */
    bool split = tf_texts_have(&summary->limits, "split");
    TF_EACH (function, summary->functions) {
        uint32_t region = compare_function(archive, function, calls, split);
        if (region != TF_NONE)
            listed[region] = true;
        kept += function->kept;
    }
    for (size_t region = 0; region < archive->regions.count; region++)
        if (calls[region] && !listed[region])
            DISAGREE(archive, "'%s' is in the timeline but not among the functions",
                     archive->regions.at[region].name);
    if (kept != summary->calls_kept)
        DISAGREE(archive, "\"calls_kept\" is %" PRIu64 ", but the functions add up to %" PRIu64,
                 summary->calls_kept, kept);
    free(listed);
}

static void compare(struct tf_archive *archive, const struct tf_summary *summary,
                    const uint64_t *calls)
{
    if (summary->ranks != archive->ranks)
        DISAGREE(archive, "it has %" PRIu64 " ranks, the archive %u", summary->ranks,
                 archive->ranks);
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
        struct tf_summary *summary = tf_summary_read(archive->directory, cause);
        if (summary)
            compare(archive, summary, calls);
        if (!summary || (has_profile && !tf_profile_is_readable(archive->directory, cause)))
            TF_FAULT(&archive->faults, FILE, "%s", text);
        tf_summary_free(summary);
    }
}
