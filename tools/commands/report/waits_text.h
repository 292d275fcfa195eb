/* The text report's account of lost time, its causes of waiting and its critical path. */
#ifndef TF_REPORT_WAITS_TEXT_H
#define TF_REPORT_WAITS_TEXT_H

#include "analysis/report/analysis.h"

/* A line or two, unless all time is useful. */
void tf_print_lost_time(const struct tf_analysis *analysis);
void tf_print_waits(const struct tf_analysis *analysis, bool all);

#endif
