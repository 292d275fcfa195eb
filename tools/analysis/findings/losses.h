/* The findings that follow from the account of lost time and the waits, in `found->waiting`. */
#ifndef TF_FINDINGS_LOSSES_H
#define TF_FINDINGS_LOSSES_H

#include "analysis/findings/findings.h"

/* Work that makes other ranks wait. */
void tf_find_late_ranks(struct tf_findings *found, const struct tf_profile *profile);
void tf_find_transfers(struct tf_findings *found, const struct tf_profile *profile);
/* What the other findings leave, so it comes after them. */
void tf_find_unexplained(struct tf_findings *found, const struct tf_profile *profile);

#endif
