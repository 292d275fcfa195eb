/* Calibrates the clocks of all ranks, and relates each host's time to the job's.
 *
 * Events are written in the CLOCK_MONOTONIC of their host. Processes that read the same counter
 * share one calibration and one pair of offsets, so their events keep their true order. */
#ifndef TF_FLUSH_JOB_CLOCK_H
#define TF_FLUSH_JOB_CLOCK_H

#include "flush/state/state.h"

/* Collective. The locations are known, and get their start and end. */
void tf_clock_unify(struct tf_flush *flush);

/* What a reader makes of the timestamp of any tick, once it has applied the offsets. */
uint64_t tf_corrected_ns(const struct tf_timebase *time, uint64_t ticks);

/* A point in time as the summary and the profile give it: from the job's start. */
uint64_t tf_job_ns(const struct tf_flush *flush, uint64_t ticks);

/* The shortest call that a cut at this band is sure to keep; 0 for band 0. */
uint64_t tf_band_ns(const struct tf_flush *flush, unsigned band);

#endif
