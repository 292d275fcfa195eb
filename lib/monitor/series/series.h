/* Records the time-resolved profile. The monitor thread reads the totals that the threads keep
 * anyway and stores by how much they have grown, so a call costs nothing more for it. */
#ifndef TF_MONITOR_SERIES_SERIES_H
#define TF_MONITOR_SERIES_SERIES_H

#include "settings/settings.h"

bool tf_series_start(const struct tf_settings *settings);
uint64_t tf_series_task(void);
void tf_series_finish(void);

#endif
