/* The report as text, on standard output. */
#ifndef TF_REPORT_TEXT_H
#define TF_REPORT_TEXT_H

#include "analysis/report/analysis.h"
#include "commands/report/sections.h"

void tf_print_report(const struct tf_analysis *analysis, struct tf_report_sections sections);

#endif
