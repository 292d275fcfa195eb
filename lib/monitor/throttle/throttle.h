/* Keeps tracing within the overhead budget by unpatching the functions that cost most and tell
 * least. It runs on the monitor thread, from the profile's totals, so hooks do nothing for it. */
#ifndef TF_MONITOR_THROTTLE_THROTTLE_H
#define TF_MONITOR_THROTTLE_THROTTLE_H

#include "settings/settings.h"

/* These make a struct tf_part. */
bool tf_throttle_start(const struct tf_settings *settings);
uint64_t tf_throttle_task(void);
void tf_throttle_finish(void);

/* While more calls have passed true than false, nothing is throttled: every function is patched
 * again before this returns. A hook calls it through tf_call_preserving. */
void tf_throttle_suspend(bool suspended);

/* Throttles again what was throttled when the module at these addresses was last open. */
void tf_throttle_add_module(uintptr_t low, uintptr_t high);

/* Ends the throttling of functions that have got a rule since. */
void tf_throttle_release_ruled(void);

#endif
