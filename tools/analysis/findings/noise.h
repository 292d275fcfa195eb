/* What a loss must exceed to be a finding. */
#ifndef TF_FINDINGS_NOISE_H
#define TF_FINDINGS_NOISE_H

#include "analysis/waits/lost_time.h"

double tf_least_gain(const struct tf_lost_time *lost);

/* How much later the job may end because ranks waited for a CPU: in their work, or anywhere. Each
 * one's wait can hold up all the others. */
double tf_machine_delay(const struct tf_profile *profile, bool in_work);

#endif
