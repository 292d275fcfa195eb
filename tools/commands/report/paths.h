/* The tables of `report --paths` and `--intervals`: the call tree, and efficiencies by call path
 * and over time. With `all`, no path is left out and no name is cut. */
#ifndef TF_REPORT_PATHS_H
#define TF_REPORT_PATHS_H

#include "analysis/report/analysis.h"

void tf_print_paths(const struct tf_analysis *analysis, bool all);
void tf_print_intervals(const struct tf_profile *profile, bool all);

#endif
