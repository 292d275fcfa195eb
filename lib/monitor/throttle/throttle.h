/* Keeps tracing within the overhead budget by unpatching the functions that cost most and tell
 * least. It runs on the monitor thread, from the profile's totals, so hooks do nothing for it. */
#ifndef TF_MONITOR_THROTTLE_THROTTLE_H
#define TF_MONITOR_THROTTLE_THROTTLE_H

#include "settings/settings.h"

/* `call_ps` is what recording one call of a function costs. */
bool tf_throttle_start(const struct tf_settings *settings, uint64_t call_ps);
uint64_t tf_throttle_task(void);
void tf_throttle_finish(void);

/* Ends the throttling of functions that have got a rule since. */
void tf_throttle_release_ruled(void);

#endif
