/* The windows of the job. Ranks have kept the same anchors, but more or fewer of them and for more
 * or fewer steps. The samples of the rank that has least are cut down to what all have, and the
 * slowest steps of any rank are added. Each rank then writes its own steps at those times. */
#ifndef TF_FLUSH_JOB_WINDOWS_H
#define TF_FLUSH_JOB_WINDOWS_H

#include "flush/state/state.h"
#include "image/windows.h"

/* The entries of tf_flush.windows, which rank 0 has, by rising start. Times are the job's. */
struct tf_job_window {
    uint64_t from_ns, to_ns;
    uint64_t usual_ns, slowest_ns;
    uint32_t steps;
    uint32_t ranks; /* that have it */
    uint32_t priority;
    enum tf_window_reason reason;
};

/* Collective. The cut is final, and tf_flush.job known. Windows below the priorities in `least` are
 * left out. Sets the stretches of the selection. */
void tf_windows_agree(struct tf_flush *flush, const uint32_t least[TF_WINDOW_REASON_N]);

#endif
