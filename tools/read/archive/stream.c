#include "read/archive/stream.h"

#include <inttypes.h>

#define FAULT(stream, kind, format, ...)                                                           \
    TF_FAULT(                                                                                      \
        &(stream)->archive->faults, kind, "%s: " format,                                           \
        tf_archive_where((stream)->archive, (stream)->event.location, (stream)->event.time).text,  \
        ##__VA_ARGS__)

/* Calls nest within a task, and a task can be left for another in the midst of one. */
#define NESTING_FAULT(stream, ...)                                                                 \
    ((stream)->has_tasks ? FAULT(stream, TASK_NESTING, __VA_ARGS__)                                \
                         : FAULT(stream, NESTING, __VA_ARGS__))

void tf_stream_undefined(struct tf_stream_state *stream, enum tf_definition kind, uint64_t id)
{
    stream->broken = true;
    FAULT(stream, REFERENCE, "%s %" PRIu64 " is not defined", tf_definition_name(kind), id);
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

void tf_stream_check_start(struct tf_stream_state *stream, const OTF2_AttributeList *attributes)
{
    const struct tf_archive *archive = stream->archive;
    struct tf_event *event = &stream->event;
    uint64_t time = event->time;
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
        tf_stream_visit(stream, &leave);
    }
}

bool tf_stream_repair_nesting(struct tf_stream_state *stream)
{
    const struct tf_archive *archive = stream->archive;
    uint32_t region = stream->event.ref;
    size_t depth = stream->calls.count;
    while (depth > 0 && stream->calls.at[depth - 1].region != region)
        depth--;
    if (depth == 0) {
        NESTING_FAULT(stream, "leaves '%s', which is not open",
                      tf_archive_region_name(archive, region));
        return false;
    }
    if (depth < stream->calls.count) {
        NESTING_FAULT(
            stream, "leaves '%s' while '%s' is still open", tf_archive_region_name(archive, region),
            tf_archive_region_name(archive, stream->calls.at[stream->calls.count - 1].region));
        unwind(stream, depth);
    }
    return true;
}

void tf_stream_end_location(struct tf_stream_state *stream)
{
    const struct tf_archive *archive = stream->archive;
    uint64_t end = stream->event.time;
    TF_EACH (call, stream->calls) {
        stream->event.time = call->start;
        NESTING_FAULT(stream, "enters '%s' and never leaves it",
                      tf_archive_region_name(archive, call->region));
    }
    stream->event.time = end;
    unwind(stream, 0);
}
