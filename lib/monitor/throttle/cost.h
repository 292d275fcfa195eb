/* What recording a call of each class costs. */
#ifndef TF_MONITOR_THROTTLE_COST_H
#define TF_MONITOR_THROTTLE_COST_H

#include "image/throttle.h"

/* `call` is the measured cost for a function, in picoseconds. */
void tf_cost_set(struct tf_throttle_table *table, uint64_t call);

#endif
