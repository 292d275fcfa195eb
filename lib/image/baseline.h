/* What each thread had done when MPI_Init returned, which the efficiencies leave out.
 * header.sections[TF_SECTION_BASELINE] refers to it. Times are ticks. */
#ifndef TF_IMAGE_BASELINE_H
#define TF_IMAGE_BASELINE_H

#include <stdint.h>

#include "image/vocabulary.h"

struct tf_thread_baseline {
    /* Exclusive time by activity, without MPI_Init's own. For the thread with index 0, the time in
     * no region is useful. */
    uint64_t time[TF_ACTIVITY_N];
    uint64_t parallel; /* the part of the useful time that lies in OpenMP constructs */
};

struct tf_baseline {
    uint32_t count;
    uint32_t reserved;
    struct tf_thread_baseline threads[]; /* by tf_thread.index */
};

_Static_assert(sizeof(struct tf_thread_baseline) == 40, "part of the format");

#endif
