/* Measures what a call costs on this CPU. */
#ifndef TF_MONITOR_THROTTLE_COST_H
#define TF_MONITOR_THROTTLE_COST_H

#include "image/throttle.h"

/* Runs the real hooks, on a stand-in for the thread, for about 50 us. */
void tf_cost_calibrate(struct tf_throttle_table *table);

#endif
