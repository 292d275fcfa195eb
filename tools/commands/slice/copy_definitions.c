#include <stdlib.h>
#include <string.h>

#include "commands/slice/copy.h"
#include "read/archive/otf2_errors.h"
#include "read/archive/otf2_records.h"
#include "settings/text.h"

struct definition_pass {
    const struct tf_copy *copy;
    OTF2_GlobalDefWriter *writer;
    OTF2_MarkerWriter *markers;
    uint32_t locations;
    bool failed;
};

static OTF2_CallbackCode written(struct definition_pass *pass, OTF2_ErrorCode result)
{
    pass->failed |= result != OTF2_SUCCESS;
    return pass->failed ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

#define COPY(record, n, types)                                                                     \
    static OTF2_CallbackCode on_##record(void *data TF_FIELDS(n, types))                           \
    {                                                                                              \
        struct definition_pass *pass = data;                                                       \
        return written(pass, OTF2_GlobalDefWriter_Write##record(pass->writer TF_VALUES(n)));       \
    }
TF_TIMELESS_DEFINITIONS(COPY)

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group)
{
    (void)events;
    struct definition_pass *pass = data;
    return written(pass, OTF2_GlobalDefWriter_WriteLocation(pass->writer, id, name, type,
                                                            pass->copy->counts[pass->locations++],
                                                            group));
}

static bool copy_global_definitions(struct definition_pass *pass, OTF2_Reader *reader)
{
    const struct tf_plan *plan = pass->copy->plan;
    const struct tf_archive *archive = plan->archive;
    OTF2_GlobalDefReader *source = OTF2_Reader_GetGlobalDefReader(reader);
    pass->writer = OTF2_Archive_GetGlobalDefWriter(pass->copy->target);
    if (!source || !pass->writer)
        return false;
    uint64_t realtime = archive->realtime, count;
    if (realtime != OTF2_UNDEFINED_TIMESTAMP)
        realtime += tf_archive_since(archive, plan->from);
    written(pass,
            OTF2_GlobalDefWriter_WriteClockProperties(pass->writer, archive->ticks_per_second,
                                                      plan->from, plan->to - plan->from, realtime));
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define SET(record, ...)                                                                           \
    OTF2_GlobalDefReaderCallbacks_Set##record##Callback(callbacks, on_##record);
    TF_TIMELESS_DEFINITIONS(SET)
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, source, callbacks, pass);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    written(pass, OTF2_Reader_ReadAllGlobalDefinitions(reader, source, &count));
    return !pass->failed;
}

static OTF2_CallbackCode on_marker_kind(void *data, OTF2_MarkerRef id, const char *group,
                                        const char *category, OTF2_MarkerSeverity severity)
{
    struct definition_pass *pass = data;
    return written(pass,
                   OTF2_MarkerWriter_WriteDefMarker(pass->markers, id, group, category, severity));
}

static OTF2_CallbackCode on_marker(void *data, OTF2_TimeStamp time, OTF2_TimeStamp duration,
                                   OTF2_MarkerRef kind, OTF2_MarkerScope scope, uint64_t scope_id,
                                   const char *text)
{
    struct definition_pass *pass = data;
    const struct tf_plan *plan = pass->copy->plan;
    uint64_t from = time > plan->from ? time : plan->from;
    uint64_t to = time + duration < plan->to ? time + duration : plan->to;
    return from > to ? OTF2_CALLBACK_SUCCESS
                     : written(pass, OTF2_MarkerWriter_WriteMarker(pass->markers, from, to - from,
                                                                   kind, scope, scope_id, text));
}

static bool copy_markers(struct definition_pass *pass, OTF2_Reader *reader)
{
    OTF2_MarkerReader *source = OTF2_Reader_GetMarkerReader(reader);
    uint64_t count;
    if (!source) {
        tf_otf2_error();
        return true;
    }
    if (!(pass->markers = OTF2_Archive_GetMarkerWriter(pass->copy->target)))
        return false;
    OTF2_MarkerReaderCallbacks *callbacks = OTF2_MarkerReaderCallbacks_New();
    OTF2_MarkerReaderCallbacks_SetDefMarkerCallback(callbacks, on_marker_kind);
    OTF2_MarkerReaderCallbacks_SetMarkerCallback(callbacks, on_marker);
    OTF2_Reader_RegisterMarkerCallbacks(reader, source, callbacks, pass);
    OTF2_MarkerReaderCallbacks_Delete(callbacks);
    written(pass, OTF2_Reader_ReadAllMarkers(reader, source, &count));
    written(pass, OTF2_Archive_CloseMarkerWriter(pass->copy->target, pass->markers));
    return !pass->failed;
}

/* What the source says of its completeness and its counts is not true of a part. */
static bool copy_properties(struct definition_pass *pass, OTF2_Reader *reader)
{
    OTF2_Archive *target = pass->copy->target;
    uint32_t count = 0;
    char **names = NULL, *creator = NULL, *machine = NULL;
    OTF2_Reader_GetPropertyNames(reader, &count, &names);
    for (uint32_t i = 0; i < count; i++) {
        char *value = tf_archive_property(pass->copy->plan->archive, names[i]);
        bool claim = tf_starts_with(names[i], "OTF2::") && strstr(names[i], "_COMPLETE");
        if (value && (pass->copy->whole || !tf_starts_with(names[i], "TRACEFIT::CALLS_")))
            written(pass,
                    OTF2_Archive_SetProperty(target, names[i],
                                             claim && !pass->copy->whole ? "false" : value, true));
        free(value);
    }
    if (pass->copy->plan->before_init)
        written(pass, OTF2_Archive_SetProperty(target, TF_BEFORE_MPI_INIT, "true", true));
    if (OTF2_Reader_GetCreator(reader, &creator) == OTF2_SUCCESS && creator)
        written(pass, OTF2_Archive_SetCreator(target, creator));
    if (OTF2_Reader_GetMachineName(reader, &machine) == OTF2_SUCCESS && machine)
        written(pass, OTF2_Archive_SetMachineName(target, machine));
    free(creator);
    free(machine);
    free(names);
    return !pass->failed;
}

bool tf_copy_definitions(struct tf_copy *copy)
{
    struct definition_pass pass = {.copy = copy};
    OTF2_Reader *reader = tf_archive_reader(copy->plan->archive);
    if (!reader)
        return false;
    bool good = copy_global_definitions(&pass, reader) && copy_markers(&pass, reader) &&
                copy_properties(&pass, reader);
    OTF2_Reader_Close(reader);
    return good;
}
