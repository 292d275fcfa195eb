/* Writes the timeline: one location after another, each as one pass over its records by start. */
#ifndef TF_FLUSH_OTF2_EVENTS_H
#define TF_FLUSH_OTF2_EVENTS_H

#include "flush/otf2/archive.h"

/* The archive's first attributes are those of enum tf_attribute, and then this one. */
#define TF_ATTRIBUTE_CUT_OFF TF_ATTRIBUTE_N

/* What a flush part's callbacks get for the location that is being written. */
struct tf_event_writer {
    struct tf_flush *flush;
    const struct tf_location *location;
    OTF2_EvtWriter *events;
    OTF2_AttributeList *attributes; /* for the next TF_EVENT */
    uint64_t now;                   /* in ticks; it never falls */
};

/* Writes an event at `now`: TF_EVENT(writer, MpiSend, receiver, communicator, tag, bytes). */
#define TF_EVENT(writer, Name, ...)                                                                \
    tf_check((writer)->flush,                                                                      \
             OTF2_EvtWriter_##Name((writer)->events, (writer)->attributes,                         \
                                   tf_timestamp(&(writer)->flush->time, (writer)->now),            \
                                   ##__VA_ARGS__))

/* Has the `write` of the record's kind called at `ticks`, or now if that has passed. A flush part
 * can make up records of its kinds, so as to put events of its own into the timeline. */
void tf_write_later(struct tf_event_writer *writer, const struct tf_record *record, uint64_t ticks,
                    unsigned step);

/* Begins a call that no hook has recorded, and returns when tf_leave_estimated is due: at `end`, or
 * with the call around it. One at a time. So that all calls nest, it is left earlier where a
 * recorded one begins that it would not outlast. */
uint64_t tf_enter_estimated(struct tf_event_writer *writer, OTF2_RegionRef region, uint64_t end);
void tf_leave_estimated(struct tf_event_writer *writer);

/* Collective. Writes this rank's events and clock offsets, and counts the events. */
void tf_events_write(struct tf_flush *flush);

#endif
