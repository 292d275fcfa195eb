/* One event of an archive, as the reader hands it to a visitor. */
#ifndef TF_ARCHIVE_EVENT_H
#define TF_ARCHIVE_EVENT_H

#include "read/archive/archive.h"

enum tf_event_kind {
    TF_EVENT_OTHER,        /* stands alone; only its time is known */
    TF_EVENT_PARAMETER,    /* ref: parameter; tag: its string, or TF_NONE and number: its value */
    TF_EVENT_OPAQUE,       /* may belong with other events, in ways not known here */
    TF_EVENT_ENTER,        /* ref: region; tag: the id that it has here; context */
    TF_EVENT_LEAVE,        /* ref: region; context */
    TF_EVENT_SAMPLE,       /* context */
    TF_EVENT_METRIC,       /* ref: metric; types, values */
    TF_EVENT_SWITCH,       /* number: 1 if recording resumes, 0 if it pauses */
    TF_EVENT_SEND,         /* ref: communicator; peer, tag, bytes */
    TF_EVENT_RECEIVE,      /* the same */
    TF_EVENT_SEND_POST,    /* the same, and number: request */
    TF_EVENT_SEND_DONE,    /* number: request */
    TF_EVENT_RECEIVE_POST, /* number: request */
    TF_EVENT_RECEIVE_DONE, /* as SEND_POST */
    TF_EVENT_COLLECTIVE_POST,  /* number: request */
    TF_EVENT_COLLECTIVE_DONE,  /* as COLLECTIVE_END, and number: request */
    TF_EVENT_TEST,             /* number: request */
    TF_EVENT_CANCEL,           /* number: request */
    TF_EVENT_COLLECTIVE_BEGIN, /* nothing */
    TF_EVENT_COLLECTIVE_END,   /* ref: communicator; operation, peer: root; bytes, received */
    TF_EVENT_FORK,             /* number: threads asked for */
    TF_EVENT_JOIN,             /* nothing */
    TF_EVENT_TEAM_BEGIN,       /* ref: communicator */
    TF_EVENT_TEAM_END,         /* ref: communicator */
    TF_EVENT_LOCK,             /* operation: paradigm; tag: lock; number: acquisition */
    TF_EVENT_UNLOCK,           /* the same */
};

struct tf_open_call {
    uint64_t start;
    uint64_t position; /* of its Enter */
    uint32_t region;
    uint32_t region_id; /* as in the Enter */
    uint32_t context;
};

struct tf_event {
    enum tf_event_kind kind;
    uint32_t location;
    uint64_t time;
    uint64_t previous_time; /* of the location's event before it */
    uint64_t position;      /* on its location, from 1; 0 for a Leave that was missing */
    uint32_t ref, context, peer, tag;
    uint64_t bytes, received, number;
    uint8_t operation;
    const OTF2_Type *types;
    const OTF2_MetricValue *values;
    const OTF2_AttributeList *attributes; /* or null */
    /* The open calls, outermost first. A call is among them at its own Enter and Leave. */
    const struct tf_open_call *calls;
    size_t depth;
};

struct tf_visitor {
    void *self;
    /* May be null. False skips the location. */
    bool (*begin)(void *self, uint32_t location);
    /* Returns the writer that is to get a copy of the event, or null. */
    OTF2_EvtWriter *(*event)(void *self, const struct tf_event *event);
    /* May be null. `time` is that of the location's last event. */
    void (*end)(void *self, uint32_t location, uint64_t time);
};

/* One value of a TF_EVENT_METRIC, in its member's unit. */
double tf_event_value(const struct tf_archive *archive, const struct tf_event *event,
                      uint32_t member);

#endif
