/* The finding of a job that crashed or was ended from outside. */
#ifndef TF_FINDINGS_CRASH_H
#define TF_FINDINGS_CRASH_H

#include "analysis/findings/findings.h"

/* Adds it, if the job did either. It needs no more of the profile than the ranks' endings. */
void tf_find_crash(struct tf_findings *found, const struct tf_profile *profile);

/* After a crash the other ranks wait until the launcher ends them. Drops the findings that may owe
 * half their cost to that. */
void tf_drop_aftermath(struct tf_findings *found, const struct tf_profile *profile);

#endif
