/* Runs all detectors on a trace. */
#ifndef TF_FINDINGS_SEARCH_H
#define TF_FINDINGS_SEARCH_H

#include "analysis/findings/findings.h"

/* `path` is what the profile was loaded from; its timeline is read once. False after saying why
 * that failed. */
bool tf_find(struct tf_findings *found, const struct tf_profile *profile, const char *path);

#endif
