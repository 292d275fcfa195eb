/* Checks and repairs the events of one location as they are decoded, and hands them to the visitor.
 */
#ifndef TF_ARCHIVE_STREAM_H
#define TF_ARCHIVE_STREAM_H

#include "read/archive/event.h"

struct tf_stream_state {
    struct tf_archive *archive;
    const struct tf_visitor *visitor;
    struct tf_event event; /* the one being decoded */
    TF_ARRAY(struct tf_open_call) calls;
    bool broken;    /* the event has an undefined reference */
    bool has_tasks; /* the location has switched between tasks */
    bool copy_failed;
};

/* What the inline functions below do when an event is not as usual. */
void tf_stream_check_start(struct tf_stream_state *stream, const OTF2_AttributeList *attributes);
void tf_stream_undefined(struct tf_stream_state *stream, enum tf_definition kind, uint64_t id);
/* False if the Leave is to be left out. Else its call is the innermost. */
bool tf_stream_repair_nesting(struct tf_stream_state *stream);

/* Starts the next event. */
static inline void tf_stream_start(struct tf_stream_state *stream, enum tf_event_kind kind,
                                   uint64_t time, uint64_t position,
                                   const OTF2_AttributeList *attributes)
{
    struct tf_event *event = &stream->event;
    event->kind = kind;
    event->previous_time = event->time;
    event->time = time;
    event->position = position;
    event->attributes = NULL;
    stream->broken = false;
    if (attributes || time < event->previous_time ||
        time - stream->archive->start > stream->archive->length)
        tf_stream_check_start(stream, attributes);
}

/* Turns one of its references into an index. */
static inline uint32_t tf_stream_refer(struct tf_stream_state *stream, enum tf_definition kind,
                                       uint64_t id)
{
    uint32_t index = tf_archive_index(stream->archive, kind, id);
    if (index == TF_NONE)
        tf_stream_undefined(stream, kind, id);
    return index;
}

static inline OTF2_EvtWriter *tf_stream_visit(struct tf_stream_state *stream,
                                              struct tf_event *event)
{
    event->calls = stream->calls.at;
    event->depth = stream->calls.count;
    return stream->visitor->event(stream->visitor->self, event);
}

/* Hands it to the visitor, and gives the writer for its copy or null. */
static inline OTF2_EvtWriter *tf_stream_deliver(struct tf_stream_state *stream)
{
    struct tf_event *event = &stream->event;
    if (stream->broken)
        return NULL;
    if (event->kind == TF_EVENT_ENTER) {
        struct tf_open_call call = {event->time, event->position, event->ref, event->tag,
                                    event->context};
        *TF_APPEND(stream->calls) = call;
    }
    if (event->kind != TF_EVENT_LEAVE)
        return tf_stream_visit(stream, event);
    size_t depth = stream->calls.count;
    if ((!depth || stream->calls.at[depth - 1].region != event->ref) &&
        !tf_stream_repair_nesting(stream))
        return NULL;
    OTF2_EvtWriter *copy = tf_stream_visit(stream, event);
    stream->calls.count--;
    return copy;
}

/* After a location's last event: ends the calls that are still open. */
void tf_stream_end_location(struct tf_stream_state *stream);

#endif
