/* Who waits for whom in a collective. */
#ifndef TF_ANALYSIS_COLLECTIVES_H
#define TF_ANALYSIS_COLLECTIVES_H

#include "read/archive/participant.h"

/* Who must have begun a collective before whom can end it. */
struct tf_dependence {
    const struct tf_participant *awaited; /* the last to begin of those that others need, or null */
    uint32_t only;                        /* the one location that needs it, or TF_NONE */
    bool barrier;                         /* even those who receive nothing need it */
};

struct tf_dependence tf_collective_dependence(const struct tf_archive *archive,
                                              const struct tf_participant *members, size_t count);
/* The member that `member` cannot end without, or null. */
const struct tf_participant *tf_awaited(const struct tf_dependence *dependence,
                                        const struct tf_participant *member);

#endif
