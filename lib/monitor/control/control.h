/* Starts selective tracing, and serves the socket that `tracefit ctl` reaches the process by: see
 * protocol.h. */
#ifndef TF_MONITOR_CONTROL_CONTROL_H
#define TF_MONITOR_CONTROL_CONTROL_H

#include "settings/settings.h"

bool tf_control_start(const struct tf_settings *settings);
uint64_t tf_control_task(void);
void tf_control_finish(void);

#endif
