/* One finding for one cause: several detectors may see it, each in its own way. */
#ifndef TF_FINDINGS_EFFECTS_H
#define TF_FINDINGS_EFFECTS_H

#include "analysis/findings/findings.h"

/* Drops the findings that follow from another. It changes their order. */
void tf_drop_effects(struct tf_findings *found, const struct tf_profile *profile);

#endif
