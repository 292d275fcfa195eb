#include "read/archive/events.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/progress.h"
#include "read/archive/files.h"
#include "read/archive/stream.h"

#define EVENTS_AT_ONCE 16384

#define FAULT(stream, kind, format, ...)                                                           \
    TF_FAULT(                                                                                      \
        &(stream)->archive->faults, kind, "%s: " format,                                           \
        tf_archive_where((stream)->archive, (stream)->event.location, (stream)->event.time).text,  \
        ##__VA_ARGS__)

/* Calls nest within a task, and a task can be left for another in the midst of one. */
#define NESTING_FAULT(stream, ...)                                                                 \
    ((stream)->has_tasks ? FAULT(stream, TASK_NESTING, __VA_ARGS__)                                \
                         : FAULT(stream, NESTING, __VA_ARGS__))

uint32_t tf_stream_refer(struct tf_stream_state *stream, enum tf_definition kind, uint64_t id)
{
    uint32_t index = tf_archive_index(stream->archive, kind, id);
    if (index == TF_NONE) {
        stream->broken = true;
        FAULT(stream, REFERENCE, "%s %" PRIu64 " is not defined", tf_definition_name(kind), id);
    }
    return index;
}

static void check_attributes(struct tf_stream_state *stream, const OTF2_AttributeList *attributes)
{
    OTF2_AttributeRef id;
    OTF2_Type type;
    OTF2_AttributeValue value;
    for (uint32_t i = 0; i < OTF2_AttributeList_GetNumberOfElements(attributes); i++) {
        OTF2_AttributeList_GetAttributeByIndex(attributes, i, &id, &type, &value);
        tf_stream_refer(stream, TF_DEF_ATTRIBUTE, id);
        if (type == OTF2_TYPE_STRING && value.stringRef != OTF2_UNDEFINED_STRING)
            tf_stream_refer(stream, TF_DEF_STRING, value.stringRef);
        if (type == OTF2_TYPE_REGION && value.regionRef != OTF2_UNDEFINED_REGION)
            tf_stream_refer(stream, TF_DEF_REGION, value.regionRef);
    }
}

void tf_stream_start(struct tf_stream_state *stream, enum tf_event_kind kind, uint64_t time,
                     uint64_t position, const OTF2_AttributeList *attributes)
{
    const struct tf_archive *archive = stream->archive;
    struct tf_event *event = &stream->event;
    event->kind = kind;
    event->previous_time = event->time;
    event->time = time;
    event->position = position;
    event->attributes = NULL;
    stream->broken = false;
    if (archive->has_clock && (time < archive->start || time - archive->start > archive->length))
        FAULT(stream, RANGE, "the event lies outside the trace's range, which is %.9f s long",
              (double)tf_archive_ns(archive, archive->length) / 1e9);
    if (time < event->previous_time) {
        FAULT(stream, TIME, "time runs backwards");
        event->time = event->previous_time;
    }
    if (attributes && OTF2_AttributeList_GetNumberOfElements(attributes)) {
        event->attributes = attributes;
        check_attributes(stream, attributes);
    }
}

static OTF2_EvtWriter *visit(struct tf_stream_state *stream, struct tf_event *event)
{
    event->calls = stream->calls.at;
    event->depth = stream->calls.count;
    return stream->visitor->event(stream->visitor->self, event);
}

/* Ends the calls beyond `depth`, whose Leave is missing. */
static void unwind(struct tf_stream_state *stream, size_t depth)
{
    for (; stream->calls.count > depth; stream->calls.count--) {
        const struct tf_open_call *call = &stream->calls.at[stream->calls.count - 1];
        struct tf_event leave = {.kind = TF_EVENT_LEAVE,
                                 .location = stream->event.location,
                                 .time = stream->event.time,
                                 .previous_time = stream->event.previous_time,
                                 .ref = call->region,
                                 .context = call->context};
        visit(stream, &leave);
    }
}

static OTF2_EvtWriter *leave(struct tf_stream_state *stream)
{
    const struct tf_archive *archive = stream->archive;
    uint32_t region = stream->event.ref;
    size_t depth = stream->calls.count;
    while (depth > 0 && stream->calls.at[depth - 1].region != region)
        depth--;
    if (depth == 0) {
        NESTING_FAULT(stream, "leaves '%s', which is not open",
                      tf_archive_region_name(archive, region));
        return NULL;
    }
    if (depth < stream->calls.count) {
        NESTING_FAULT(
            stream, "leaves '%s' while '%s' is still open", tf_archive_region_name(archive, region),
            tf_archive_region_name(archive, stream->calls.at[stream->calls.count - 1].region));
        unwind(stream, depth);
    }
    OTF2_EvtWriter *copy = visit(stream, &stream->event);
    stream->calls.count--;
    return copy;
}

OTF2_EvtWriter *tf_stream_deliver(struct tf_stream_state *stream)
{
    struct tf_event *event = &stream->event;
    if (stream->broken)
        return NULL;
    if (event->kind == TF_EVENT_LEAVE)
        return leave(stream);
    if (event->kind == TF_EVENT_ENTER)
        *TF_APPEND(stream->calls) = (struct tf_open_call){event->time, event->position, event->ref,
                                                          event->tag, event->context};
    return visit(stream, event);
}

double tf_event_value(const struct tf_archive *archive, const struct tf_event *event,
                      uint32_t member)
{
    uint32_t index = archive->metric_members.at[archive->metrics.at[event->ref].first + member];
    OTF2_MetricValue value = event->values[member];
    double number = event->types[member] == OTF2_TYPE_DOUBLE  ? value.floating_point
                    : event->types[member] == OTF2_TYPE_INT64 ? (double)value.signed_int
                                                              : (double)value.unsigned_int;
    return index == TF_NONE ? number : number * archive->members.at[index].scale;
}

/* They hold the mapping tables and clock offsets, which the library then applies by itself. */
static bool read_local_definitions(OTF2_Reader *reader, uint64_t id, uint64_t size)
{
    OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, id);
    uint64_t count = 0;
    if (!definitions)
        return false;
    bool good = OTF2_Reader_ReadLocalDefinitions(reader, definitions, size, &count) == OTF2_SUCCESS;
    OTF2_Reader_CloseDefReader(reader, definitions);
    return good && count < size;
}

/* An event takes at least a byte. That bound stops the library from going round in circles in a
 * file that was cut short. */
static bool read_events(struct tf_stream_state *stream, OTF2_Reader *reader,
                        const OTF2_EvtReaderCallbacks *callbacks, uint64_t id, uint64_t size,
                        uint64_t *count)
{
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, id);
    if (!events)
        return false;
    bool good = OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, stream) == OTF2_SUCCESS;
    for (uint64_t read = EVENTS_AT_ONCE; good && read == EVENTS_AT_ONCE;) {
        read = 0;
        good = OTF2_Reader_ReadLocalEvents(reader, events, EVENTS_AT_ONCE, &read) == OTF2_SUCCESS;
        *count += read;
        good = good && (*count <= size || size == 0);
        tf_progress_add(read);
    }
    OTF2_Reader_CloseEvtReader(reader, events);
    return good;
}

static char *file_of(const struct tf_archive *archive, uint64_t id, const char *suffix)
{
    return tf_beside_anchor(archive->anchor, tf_phrase("/%" PRIu64 ".%s", id, suffix).text);
}

/* Returns null, or what is wrong with the file that `path` is left at, which is to be freed. */
static const char *read_files(struct tf_stream_state *stream, OTF2_Reader *reader,
                              const OTF2_EvtReaderCallbacks *callbacks, uint64_t id, char **path,
                              uint64_t *count)
{
    const struct tf_archive *archive = stream->archive;
    const char *fault;
    uint64_t size = tf_file_size(*path = file_of(archive, id, "def"));
    if (archive->ours && (fault = tf_file_fault(*path)))
        return fault;
    if (size && !read_local_definitions(reader, id, size))
        return tf_otf2_error();
    free(*path);
    size = tf_file_size(*path = file_of(archive, id, "evt"));
    if (archive->ours && (fault = tf_file_fault(*path)))
        return fault;
    if (read_events(stream, reader, callbacks, id, size, count) || stream->copy_failed)
        return NULL;
    return tf_otf2_error();
}

void tf_check_event_count(struct tf_archive *archive, uint32_t index)
{
    struct tf_archive_location *location = &archive->locations.at[index];
    if (location->events_read == UINT64_MAX)
        return;
    if (location->events != location->events_read && location->events != OTF2_UNDEFINED_UINT64)
        TF_FAULT(&archive->faults, COUNT,
                 "%s has %" PRIu64 " events, but its definition says %" PRIu64,
                 tf_archive_who(archive, index).text, location->events_read, location->events);
    location->events = location->events_read;
}

static void read_location(struct tf_stream_state *stream, OTF2_Reader *reader,
                          const OTF2_EvtReaderCallbacks *callbacks, uint32_t index)
{
    struct tf_archive *archive = stream->archive;
    struct tf_archive_location *location = &archive->locations.at[index];
    uint64_t count = 0;
    char *path;
    stream->event = (struct tf_event){.location = index};
    stream->has_tasks = false;
    const char *fault = read_files(stream, reader, callbacks, location->id, &path, &count);
    if (fault && (location->events || count || archive->ours)) {
        TF_FAULT(&archive->faults, FILE, "%s: %s: %s", tf_archive_who(archive, index).text, path,
                 fault);
        if (!archive->unreadable)
            archive->unreadable = tf_format("%s: %s", path, fault);
    }
    free(path);
    if (stream->copy_failed)
        return;
    uint64_t end = stream->event.time;
    location->events_read = fault ? UINT64_MAX : count;
    TF_EACH (call, stream->calls) {
        stream->event.time = call->start;
        NESTING_FAULT(stream, "enters '%s' and never leaves it",
                      tf_archive_region_name(archive, call->region));
    }
    stream->event.time = end;
    unwind(stream, 0);
}

/* The library searches its list of locations for each one, so a reader gets only so many. */
#define LOCATIONS_AT_ONCE 1024

static void read_batch(struct tf_stream_state *stream, const OTF2_EvtReaderCallbacks *callbacks,
                       uint32_t first)
{
    struct tf_archive *archive = stream->archive;
    const struct tf_visitor *visitor = stream->visitor;
    size_t end = first + LOCATIONS_AT_ONCE;
    if (end > archive->locations.count)
        end = archive->locations.count;
    OTF2_Reader *reader = tf_archive_reader(archive);
    if (!reader)
        exit(tf_fail("cannot read %s: %s", archive->anchor, tf_otf2_error()));
    for (uint32_t index = first; index < end; index++)
        OTF2_Reader_SelectLocation(reader, archive->locations.at[index].id);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    for (uint32_t index = first; index < end && !stream->copy_failed; index++) {
        if (visitor->begin && !visitor->begin(visitor->self, index)) {
            tf_progress_add(archive->locations.at[index].events);
            continue;
        }
        read_location(stream, reader, callbacks, index);
        if (visitor->end && !stream->copy_failed)
            visitor->end(visitor->self, index, stream->event.time);
    }
    OTF2_Reader_CloseDefFiles(reader);
    OTF2_Reader_CloseEvtFiles(reader);
    OTF2_Reader_Close(reader);
}

bool tf_events_read(struct tf_archive *archive, const char *work, const struct tf_visitor *visitor)
{
    struct tf_stream_state stream = {.archive = archive, .visitor = visitor};
    OTF2_EvtReaderCallbacks *callbacks = tf_stream_callbacks();
    tf_progress_start(work, archive->events);
    for (uint32_t first = 0; first < archive->locations.count && !stream.copy_failed;
         first += LOCATIONS_AT_ONCE)
        read_batch(&stream, callbacks, first);
    tf_progress_clear();
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    free(stream.calls.at);
    return !stream.copy_failed;
}
