#include "read/archive/decode.h"

#include "read/archive/otf2_records.h"

/* Copies include records that OTF2 has deprecated. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define REFER(kind, id) tf_stream_refer(stream, TF_DEF_##kind, id)

static void message(struct tf_stream_state *stream, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                    uint64_t bytes, uint64_t request)
{
    stream->event.ref = REFER(COMM, comm);
    stream->event.peer = peer;
    stream->event.tag = tag;
    stream->event.bytes = bytes;
    stream->event.number = request;
}

static void collective(struct tf_stream_state *stream, OTF2_CollectiveOp operation,
                       OTF2_CommRef comm, uint32_t root, uint64_t sent, uint64_t received,
                       uint64_t request)
{
    message(stream, root, comm, 0, sent, request);
    stream->event.operation = operation;
    stream->event.received = received;
}

static void lock(struct tf_stream_state *stream, OTF2_Paradigm paradigm, uint32_t id,
                 uint32_t acquisition)
{
    stream->event.operation = paradigm;
    stream->event.tag = id;
    stream->event.number = acquisition;
}

static void metric(struct tf_stream_state *stream, OTF2_MetricRef id, uint8_t count,
                   const OTF2_Type *types, const OTF2_MetricValue *values)
{
    struct tf_archive *archive = stream->archive;
    struct tf_event *event = &stream->event;
    event->ref = REFER(METRIC, id);
    event->types = types;
    event->values = values;
    if (event->ref != TF_NONE && archive->metrics.at[event->ref].count != count) {
        stream->broken = true;
        TF_FAULT(&archive->faults, REFERENCE, "%s: %u values for metric %u, which has %u members",
                 tf_archive_where(archive, event->location, event->time).text, count, id,
                 archive->metrics.at[event->ref].count);
    }
}

static void parameter(struct tf_stream_state *stream, OTF2_ParameterRef id, uint32_t string,
                      uint64_t value)
{
    stream->event.ref = REFER(PARAMETER, id);
    stream->event.tag = string;
    stream->event.number = value;
}

/* OTF2 lets a thread or a task belong to no communicator. */
static void threads(struct tf_stream_state *stream, OTF2_CommRef comm)
{
    if (comm == OTF2_UNDEFINED_COMM)
        stream->event.kind = TF_EVENT_OPAQUE;
    else
        stream->event.ref = REFER(COMM, comm);
}

static void context(struct tf_stream_state *stream, OTF2_CallingContextRef id)
{
    stream->archive->has_contexts = true;
    stream->event.context = REFER(CONTEXT, id);
    if (stream->event.context != TF_NONE)
        stream->event.ref = stream->archive->contexts.at[stream->event.context].region;
    stream->broken |= stream->event.ref == TF_NONE;
}

// clang-format off

/* X(record, number of fields, (their types), kind, what to do with the fields a, b, c ...) */
#define KNOWN_EVENTS(X) \
    X(Enter, 1, (OTF2_RegionRef), ENTER, tf_decode_region(stream, a)) \
    X(Leave, 1, (OTF2_RegionRef), LEAVE, tf_decode_region(stream, a)) \
    X(CallingContextEnter, 2, (OTF2_CallingContextRef, uint32_t), ENTER, context(stream, a)) \
    X(CallingContextLeave, 1, (OTF2_CallingContextRef), LEAVE, context(stream, a)) \
    X(CallingContextSample, 3, (OTF2_CallingContextRef, uint32_t, OTF2_InterruptGeneratorRef), \
      SAMPLE, context(stream, a)) \
    X(Metric, 4, (OTF2_MetricRef, uint8_t, const OTF2_Type *, const OTF2_MetricValue *), METRIC, \
      metric(stream, a, b, c, d)) \
    X(MeasurementOnOff, 1, (OTF2_MeasurementMode), SWITCH, \
      stream->event.number = a == OTF2_MEASUREMENT_ON) \
    X(MpiSend, 4, (uint32_t, OTF2_CommRef, uint32_t, uint64_t), SEND, \
      message(stream, a, b, c, d, 0)) \
    X(MpiRecv, 4, (uint32_t, OTF2_CommRef, uint32_t, uint64_t), RECEIVE, \
      message(stream, a, b, c, d, 0)) \
    X(MpiIsend, 5, (uint32_t, OTF2_CommRef, uint32_t, uint64_t, uint64_t), SEND_POST, \
      message(stream, a, b, c, d, e)) \
    X(MpiIrecv, 5, (uint32_t, OTF2_CommRef, uint32_t, uint64_t, uint64_t), RECEIVE_DONE, \
      message(stream, a, b, c, d, e)) \
    X(MpiIsendComplete, 1, (uint64_t), SEND_DONE, stream->event.number = a) \
    X(MpiIrecvRequest, 1, (uint64_t), RECEIVE_POST, stream->event.number = a) \
    X(MpiRequestTest, 1, (uint64_t), TEST, stream->event.number = a) \
    X(MpiRequestCancelled, 1, (uint64_t), CANCEL, stream->event.number = a) \
    X(MpiCollectiveBegin, 0, (), COLLECTIVE_BEGIN, ) \
    X(MpiCollectiveEnd, 5, (OTF2_CollectiveOp, OTF2_CommRef, uint32_t, uint64_t, uint64_t), \
      COLLECTIVE_END, collective(stream, a, b, c, d, e, 0)) \
    X(NonBlockingCollectiveRequest, 1, (uint64_t), COLLECTIVE_POST, stream->event.number = a) \
    X(NonBlockingCollectiveComplete, 6, \
      (OTF2_CollectiveOp, OTF2_CommRef, uint32_t, uint64_t, uint64_t, uint64_t), COLLECTIVE_DONE, \
      collective(stream, a, b, c, d, e, f)) \
    X(ThreadFork, 2, (OTF2_Paradigm, uint32_t), FORK, stream->event.number = b) \
    X(ThreadJoin, 1, (OTF2_Paradigm), JOIN, ) \
    X(ThreadTeamBegin, 1, (OTF2_CommRef), TEAM_BEGIN, threads(stream, a)) \
    X(ThreadTeamEnd, 1, (OTF2_CommRef), TEAM_END, threads(stream, a)) \
    X(ThreadAcquireLock, 3, (OTF2_Paradigm, uint32_t, uint32_t), LOCK, lock(stream, a, b, c)) \
    X(ThreadReleaseLock, 3, (OTF2_Paradigm, uint32_t, uint32_t), UNLOCK, lock(stream, a, b, c)) \
    X(ThreadTaskCreate, 3, (OTF2_CommRef, uint32_t, uint32_t), OPAQUE, threads(stream, a)) \
    X(ThreadTaskSwitch, 3, (OTF2_CommRef, uint32_t, uint32_t), OPAQUE, \
      threads(stream, a); stream->has_tasks = true) \
    X(ThreadTaskComplete, 3, (OTF2_CommRef, uint32_t, uint32_t), OPAQUE, threads(stream, a)) \
    X(ThreadCreate, 2, (OTF2_CommRef, uint64_t), OPAQUE, threads(stream, a)) \
    X(ThreadBegin, 2, (OTF2_CommRef, uint64_t), OPAQUE, threads(stream, a)) \
    X(ThreadWait, 2, (OTF2_CommRef, uint64_t), OPAQUE, threads(stream, a)) \
    X(ThreadEnd, 2, (OTF2_CommRef, uint64_t), OPAQUE, threads(stream, a)) \
    X(CommCreate, 1, (OTF2_CommRef), OPAQUE, REFER(COMM, a)) \
    X(CommDestroy, 1, (OTF2_CommRef), OPAQUE, REFER(COMM, a)) \
    X(ProgramBegin, 3, (OTF2_StringRef, uint32_t, const OTF2_StringRef *), OTHER, ) \
    X(ProgramEnd, 1, (int64_t), OTHER, ) \
    X(BufferFlush, 1, (OTF2_TimeStamp), OTHER, ) \
    X(ParameterString, 2, (OTF2_ParameterRef, OTF2_StringRef), PARAMETER, \
      parameter(stream, a, REFER(STRING, b), 0)) \
    X(ParameterInt, 2, (OTF2_ParameterRef, int64_t), PARAMETER, \
      parameter(stream, a, TF_NONE, (uint64_t)b)) \
    X(ParameterUnsignedInt, 2, (OTF2_ParameterRef, uint64_t), PARAMETER, \
      parameter(stream, a, TF_NONE, b))

// clang-format on

#define DECODE(record, n, types, kind, action)                                                     \
    static OTF2_CallbackCode on_##record(OTF2_LocationRef location, OTF2_TimeStamp time,           \
                                         uint64_t position, void *data,                            \
                                         OTF2_AttributeList *attributes TF_FIELDS(n, types))       \
    {                                                                                              \
        struct tf_stream_state *stream = data;                                                     \
        (void)location;                                                                            \
        tf_stream_start(stream, TF_EVENT_##kind, time, position, attributes);                      \
        action;                                                                                    \
        OTF2_EvtWriter *copy = tf_stream_deliver(stream);                                          \
        if (copy && OTF2_EvtWriter_##record(copy, attributes, stream->event.time TF_VALUES(n)) !=  \
                        OTF2_SUCCESS)                                                              \
            stream->copy_failed = true;                                                            \
        return stream->copy_failed ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;              \
    }
#define DECODE_OPAQUE(record, n, types) DECODE(record, n, types, OPAQUE, )

KNOWN_EVENTS(DECODE)
TF_OPAQUE_EVENTS(DECODE_OPAQUE)

OTF2_EvtReaderCallbacks *tf_decode_callbacks(void)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
#define SET(record, ...) OTF2_EvtReaderCallbacks_Set##record##Callback(callbacks, on_##record);
    KNOWN_EVENTS(SET)
    TF_OPAQUE_EVENTS(SET)
    return callbacks;
}

/* Each field was read in the width of its parameter. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
void tf_decode_fields(struct tf_stream_state *stream, const struct tf_record_head *head,
                      uint8_t type, const uint64_t *fields)
{
    uint64_t a = fields[0], b = fields[1], c = fields[2], d = fields[3], e = fields[4],
             f = fields[5];
#define CALL(record, type, n, layout)                                                              \
    case type:                                                                                     \
        on_##record(0, head->time, head->position, stream, head->attributes TF_VALUES(n));         \
        break;
    switch (type) {
        TF_DIRECT_EVENTS(CALL)
    default:
        break;
    }
}
#pragma GCC diagnostic pop

void tf_decode_metric(struct tf_stream_state *stream, const struct tf_record_head *head,
                      OTF2_MetricRef metric, uint8_t count, const OTF2_Type *types,
                      const OTF2_MetricValue *values)
{
    on_Metric(0, head->time, head->position, stream, head->attributes, metric, count, types,
              values);
}
