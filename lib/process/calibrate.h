/* Measures the rate of ticks against CLOCK_MONOTONIC: not every CPU reports its TSC's frequency. */
#ifndef TF_PROCESS_CALIBRATE_H
#define TF_PROCESS_CALIBRATE_H

#include <stdbool.h>

#include "image/format.h"

/* Chooses the clock and takes its first point. */
void tf_calibrate_begin(struct tf_clock *clock, bool allow_tsc);

/* Takes a later point and refines tf_clock.tick_ps. The first call may wait a fraction of a
 * millisecond. Async-signal-safe, for one caller at a time. */
void tf_calibrate(struct tf_clock *clock);

#endif
