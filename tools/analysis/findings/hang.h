/* Why a job that was stopped or looked at made no progress. It needs only the profile. */
#ifndef TF_FINDINGS_HANG_H
#define TF_FINDINGS_HANG_H

#include "analysis/findings/findings.h"

/* Adds one finding, and returns true if the job is stuck. If it is not and the user has `asked`,
 * the finding says what it is doing instead; otherwise there is none. */
bool tf_diagnose(const struct tf_profile *profile, bool asked, struct tf_findings *found);

#endif
