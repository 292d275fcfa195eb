/* Checks that summary.json describes the archive beside it. */
#ifndef TF_ANALYSIS_AGREEMENT_H
#define TF_ANALYSIS_AGREEMENT_H

#include "read/archive/archive.h"

/* `calls` has, for each region, how often the archive enters it. No summary is no fault. */
void tf_check_agreement(struct tf_archive *archive, const uint64_t *calls);

#endif
