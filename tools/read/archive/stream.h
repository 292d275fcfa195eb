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

/* Starts the next event. */
void tf_stream_start(struct tf_stream_state *stream, enum tf_event_kind kind, uint64_t time,
                     uint64_t position, const OTF2_AttributeList *attributes);
/* Turns one of its references into an index. */
uint32_t tf_stream_refer(struct tf_stream_state *stream, enum tf_definition kind, uint64_t id);
/* Hands it to the visitor, and gives the writer for its copy or null. */
OTF2_EvtWriter *tf_stream_deliver(struct tf_stream_state *stream);

/* After a location's last event: ends the calls that are still open. */
void tf_stream_end_location(struct tf_stream_state *stream);

#endif
