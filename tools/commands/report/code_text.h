/* The report's text on where in the code the time went: libraries, lines and loops. */
#ifndef TF_REPORT_CODE_TEXT_H
#define TF_REPORT_CODE_TEXT_H

#include "analysis/report/analysis.h"

/* With `all`, no row is left out and no name or path is cut. */
void tf_print_libraries(const struct tf_profile *profile, bool all);
void tf_print_lines(const struct tf_analysis *analysis, bool all);

#endif
