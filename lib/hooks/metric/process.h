/* The process's memory, page faults, context switches, CPU time and I/O, over time. */
#ifndef TF_HOOKS_METRIC_PROCESS_H
#define TF_HOOKS_METRIC_PROCESS_H

#include "settings/settings.h"

/* These three are a tf_subsystem. */
bool tf_metrics_start(const struct tf_settings *settings);
uint64_t tf_metrics_task(void);
void tf_metrics_finish(void);

#endif
