/* Brings together the events that belong to one message, collective, thread team or lock.
 *
 * Messages pair as in MPI: per (communicator, sender, receiver, tag), in the order in which sends
 * and receives were posted. The threads of a rank share its channels. Collectives and teams pair
 * by their order on a communicator. It is all done by sorting in scratch files, so memory stays
 * the same however far apart the ends are. What does not pair counts as a fault and is not
 * passed on. */
#ifndef TF_ARCHIVE_MATCHER_H
#define TF_ARCHIVE_MATCHER_H

#include "read/archive/events.h"

/* One event. */
struct tf_mark {
    uint64_t time;
    uint64_t position; /* 0: there is no such event */
    uint64_t call;     /* the position of the Enter of the innermost call around it, or 0 */
    uint32_t location;
    uint32_t region; /* of that call, or TF_NONE */
};

/* One rank's or thread's part in something.
 *
 *                first                 last
 *   message      the post              the completion (the same event if it blocks)
 *   collective   the begin or post     the end or completion
 *   team         TeamBegin or Fork     TeamEnd or Join
 *   lock         the acquisition       the release */
struct tf_end {
    struct tf_mark first, last;
    uint64_t posted;  /* the time by which it is ordered */
    uint64_t entered; /* when the MPI call around `last` began, or else last.time */
    uint64_t bytes;   /* of a message; sent in a collective; the threads that a fork asks for */
    uint64_t number;
    uint32_t comm;
    uint32_t self, peer; /* locations, as in communicators; a collective's peer is its root */
    uint32_t tag;
    uint8_t kind; /* enum tf_event_kind of the event that describes it */
    uint8_t operation;
    bool receives; /* data, in a collective */
};

/* Any of these may be null. */
struct tf_partners {
    void *self;
    void (*message)(void *self, const struct tf_end *send, const struct tf_end *receive);
    void (*collective)(void *self, const struct tf_end *members, size_t count);
    /* The last of `ends` is the fork and join; the others are the members. */
    void (*team)(void *self, const struct tf_end *ends, size_t count);
    void (*lock)(void *self, const struct tf_end *held);
};

struct tf_pairing;

struct tf_pairing *tf_pairing_new(struct tf_archive *archive);
/* Takes every event of a location, in order, and then its end. */
void tf_pairing_add(struct tf_pairing *pairing, const struct tf_event *event);
void tf_pairing_end_location(struct tf_pairing *pairing);
/* Calls `partners` for all that pairs, in no particular order, and frees `pairing`. */
void tf_pairing_finish(struct tf_pairing *pairing, const struct tf_partners *partners);

/* Who must have begun a collective before whom can end it. */
struct tf_dependence {
    const struct tf_end *awaited; /* the last to begin of those that others need, or null */
    uint32_t only;                /* the one location that needs it, or TF_NONE */
    bool barrier;                 /* even those who receive nothing need it */
};

struct tf_dependence tf_collective_dependence(const struct tf_archive *archive,
                                              const struct tf_end *members, size_t count);
/* The member that `member` cannot end without, or null. */
const struct tf_end *tf_awaited(const struct tf_dependence *dependence,
                                const struct tf_end *member);

#define TF_FAULT_AT(archive, kind, mark, format, ...)                                              \
    TF_FAULT(&(archive)->faults, kind, "%s: " format,                                              \
             tf_archive_where(archive, (mark).location, (mark).time).text, ##__VA_ARGS__)

#endif
