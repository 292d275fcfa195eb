/* Puts a rank's samples into its call trees.
 *
 * The exclusive time of an anchor was measured. Its samples only say how that time is divided among
 * the functions inside it, so each second is in one place, and what was exact stays so. */
#ifndef TF_HOOKS_SAMPLE_FLUSH_GRAFT_H
#define TF_HOOKS_SAMPLE_FLUSH_GRAFT_H

#include "flush/state/state.h"

/* Of the samples on the CPU. */
struct tf_sample_count {
    uint64_t samples, cpu_ns;
};

struct tf_sample_count tf_samples_graft(struct tf_flush *flush);

#endif
