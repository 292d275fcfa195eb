/* The one analysis of a run that `tracefit report` prints, as text or as a page. */
#ifndef TF_ANALYSIS_REPORT_ANALYSIS_H
#define TF_ANALYSIS_REPORT_ANALYSIS_H

#include "analysis/findings/findings.h"
#include "analysis/overview.h"

struct tf_analysis {
    struct tf_profile *profile;
    struct tf_overview overview;
    struct tf_findings found;
};

/* Takes an output directory or an .otf2 file. False after saying why it cannot be read. */
bool tf_analyse(struct tf_analysis *analysis, const char *path);
/* Only after a success. */
void tf_analysis_free(struct tf_analysis *analysis);

#endif
