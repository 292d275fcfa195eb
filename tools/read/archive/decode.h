/* One callback for each OTF2 event: it fills in a tf_event, delivers it, and copies the record if
 * the visitor asks for that. */
#ifndef TF_ARCHIVE_DECODE_H
#define TF_ARCHIVE_DECODE_H

#include <otf2/otf2.h>

#include "read/archive/stream.h"

/* Their user data is a struct tf_stream_state. */
OTF2_EvtReaderCallbacks *tf_decode_callbacks(void);

/* The rest does the same for direct.c, which has no OTF2 reader to call those. */
struct tf_record_head {
    uint64_t time, position;
    OTF2_AttributeList *attributes; /* or null */
};

/* `type` is one of TF_DIRECT_EVENTS. */
void tf_decode_fields(struct tf_stream_state *stream, const struct tf_record_head *head,
                      uint8_t type, const uint64_t *fields);
void tf_decode_metric(struct tf_stream_state *stream, const struct tf_record_head *head,
                      OTF2_MetricRef metric, uint8_t count, const OTF2_Type *types,
                      const OTF2_MetricValue *values);

static inline void tf_decode_region(struct tf_stream_state *stream, OTF2_RegionRef region)
{
    uint32_t index = tf_stream_refer(stream, TF_DEF_REGION, region);
    stream->archive->has_plain_calls = true;
    stream->event.context = TF_NONE;
    stream->event.tag = region;
    stream->event.ref = index == TF_NONE ? index : stream->archive->regions.at[index].first;
}

/* Nearly all events are these, so they are inline. */
static inline void tf_decode_call(struct tf_stream_state *stream, const struct tf_record_head *head,
                                  bool enters, OTF2_RegionRef region)
{
    tf_stream_start(stream, enters ? TF_EVENT_ENTER : TF_EVENT_LEAVE, head->time, head->position,
                    head->attributes);
    tf_decode_region(stream, region);
    OTF2_EvtWriter *copy = tf_stream_deliver(stream);
    if (copy && (enters ? OTF2_EvtWriter_Enter : OTF2_EvtWriter_Leave)(
                    copy, head->attributes, stream->event.time, region) != OTF2_SUCCESS)
        stream->copy_failed = true;
}

#endif
