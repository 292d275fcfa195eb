/* Runs all detectors on a trace. */
#ifndef TF_FINDINGS_SEARCH_H
#define TF_FINDINGS_SEARCH_H

#include "analysis/findings/findings.h"
#include "read/archive/event.h"
#include "read/archive/participant.h"

/* Other work that shares the search's pass over the timeline, and its pairing. */
struct tf_search_guest {
    void *self;
    void (*start)(void *self, struct tf_archive *archive, const struct tf_profile *profile);
    void (*event)(void *self, const struct tf_event *event);
    void (*events_end)(void *self);
    void (*message)(void *self, const struct tf_participant *send,
                    const struct tf_participant *receive);
};

/* `archive` is that of the profile, and its events are read once. `guest` may be null. False after
 * saying why that failed. */
bool tf_find(struct tf_findings *found, const struct tf_profile *profile,
             struct tf_archive *archive, const struct tf_search_guest *guest);

#endif
