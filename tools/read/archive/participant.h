/* What matching yields: the events of one rank or thread in a message, collective, team or lock. */
#ifndef TF_ARCHIVE_PARTICIPANT_H
#define TF_ARCHIVE_PARTICIPANT_H

#include "read/archive/archive.h"

/* Where and when an event is. */
struct tf_event_ref {
    uint64_t time;
    uint64_t position; /* 0: there is no such event */
    uint64_t call;     /* the position of the Enter of the innermost call around it, or 0 */
    uint32_t location;
    uint32_t region; /* of that call, or TF_NONE */
};

/* The two events of a participant:
 *
 *                first                 last
 *   message      the post              the completion (the same event if it blocks)
 *   collective   the begin or post     the end or completion
 *   team         TeamBegin or Fork     TeamEnd or Join
 *   lock         the acquisition       the release */
struct tf_participant {
    struct tf_event_ref first, last;
    uint64_t posted;  /* the time by which it is ordered */
    uint64_t entered; /* when the MPI call around `last` began, or else last.time */
    uint64_t left;    /* when it ended, likewise */
    uint64_t polled;  /* when the tests and probes just before it began, or else `entered` */
    uint64_t bytes;   /* of a message; sent in a collective; the threads that a fork asks for */
    uint64_t
        number; /* of the request, of the acquisition, or of the instance on its communicator */
    uint32_t comm;
    uint32_t self, peer; /* locations, as in communicators; a collective's peer is its root */
    uint32_t tag;
    uint8_t kind; /* enum tf_event_kind of the event that describes it */
    uint8_t operation;
    bool receives; /* data, in a collective */
};

/* Any of these may be null. */
struct tf_match_visitor {
    void *self;
    void (*message)(void *self, const struct tf_participant *send,
                    const struct tf_participant *receive);
    void (*collective)(void *self, const struct tf_participant *members, size_t count);
    /* The last of `members` is the fork and join; the others are the threads. */
    void (*team)(void *self, const struct tf_participant *members, size_t count);
    void (*lock)(void *self, const struct tf_participant *held);
};

#define TF_FAULT_AT(archive, kind, ref, format, ...)                                               \
    TF_FAULT(&(archive)->faults, kind, "%s: " format,                                              \
             tf_archive_where(archive, (ref).location, (ref).time).text, ##__VA_ARGS__)

#endif
