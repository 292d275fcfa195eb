/* Starts and finishes the subsystems of the library, and gives their periodic tasks to the monitor
 * thread. */
#ifndef TF_RUNTIME_SUBSYSTEMS_H
#define TF_RUNTIME_SUBSYSTEMS_H

#include "monitor/monitor.h"
#include "settings/settings.h"

void tf_subsystems_start(const struct tf_settings *settings);
void tf_subsystems_finish(void);

#endif
