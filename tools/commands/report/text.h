/* The report as text, on standard output. */
#ifndef TF_REPORT_TEXT_H
#define TF_REPORT_TEXT_H

#include "analysis/report/analysis.h"

struct tf_text_sections {
    bool all;       /* more than fits on one screen */
    bool paths;     /* the efficiencies by call path */
    bool intervals; /* and over time */
};

void tf_print_report(const struct tf_analysis *analysis, struct tf_text_sections sections);

#endif
