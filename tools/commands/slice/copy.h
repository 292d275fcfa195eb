/* The second pass of a slice: writes what the plan keeps. All return false if a write failed. */
#ifndef TF_SLICE_COPY_H
#define TF_SLICE_COPY_H

#include "commands/slice/plan.h"

struct tf_copy {
    const struct tf_plan *plan;
    OTF2_Archive *target;
    uint64_t *counts;    /* of the events written, by location */
    bool whole;          /* the plan leaves nothing out */
    uint64_t not_copied; /* records whose partners are not known, in a slice that is not whole */
};

bool tf_copy_events(struct tf_copy *copy);
/* With the properties and the markers. After the events. */
bool tf_copy_definitions(struct tf_copy *copy);

#endif
