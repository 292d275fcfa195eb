/* The report for scripts, on standard output. report.schema.json describes each field. */
#ifndef TF_REPORT_JSON_H
#define TF_REPORT_JSON_H

#include "analysis/report/analysis.h"

void tf_print_json_report(const struct tf_analysis *analysis);

#endif
