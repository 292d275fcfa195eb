/* A search for one family of findings. Each has a file of its own and a line in search.c. */
#ifndef TF_FINDINGS_DETECTOR_H
#define TF_FINDINGS_DETECTOR_H

#include "analysis/findings/findings.h"
#include "read/archive/event.h"
#include "read/archive/participant.h"

#define TF_EVENT_BIT(kind) (UINT32_C(1) << (kind))

/* The kinds from TF_EVENT_SEND to TF_EVENT_COLLECTIVE_END. */
#define TF_MPI_EVENTS (TF_EVENT_BIT(TF_EVENT_COLLECTIVE_END + 1) - TF_EVENT_BIT(TF_EVENT_SEND))

/* Most events are those of short calls of instrumented functions. Detectors get no Leave of one
 * that is shorter than this, and no Enter that follows the last Enter or Leave more closely. For
 * those that they get, `previous_time` is that of the last Enter or Leave. */
#define TF_SHORTEST_CALL_NS 10000U

/* One that needs only the profile has only `finish`. All others share one pass over the timeline.
 */
struct tf_detector {
    uint32_t event_kinds; /* those that `event` gets, as TF_EVENT_BITs */
    /* Returns the state for the others. They get the events outside the profile's part too. */
    void *(*start)(struct tf_archive *archive, const struct tf_profile *profile);
    void (*event)(void *state, const struct tf_event *event);
    /* These may be null. They get what was paired, after all events. */
    void (*message)(void *state, const struct tf_participant *send,
                    const struct tf_participant *receive);
    void (*collective)(void *state, const struct tf_participant *members, size_t count);
    /* Adds what it has found, and frees the state. */
    void (*finish)(void *state, const struct tf_profile *profile, struct tf_findings *found);
};

#endif
