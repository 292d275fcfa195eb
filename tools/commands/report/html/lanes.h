/* The threads that the page's timeline has a lane for, in the order of rank and thread. */
#ifndef TF_HTML_LANES_H
#define TF_HTML_LANES_H

#include "read/archive/archive.h"

struct tf_lanes {
    const struct tf_archive *archive;
    uint32_t *locations; /* by lane */
    uint32_t *lanes;     /* by location, or TF_NONE */
    uint32_t count;
    uint32_t threads; /* in the trace */
};

struct tf_lanes tf_lanes_new(const struct tf_archive *archive);
/* Makes sure that a thread of the archive has a lane. If it had none, it gets the last. */
void tf_lanes_add(struct tf_lanes *lanes, uint32_t rank, uint32_t thread);
void tf_lanes_free(struct tf_lanes *lanes);

#endif
