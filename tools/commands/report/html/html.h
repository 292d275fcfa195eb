/* `tracefit report --html`: a trace as one page that works offline. The files of this folder
 * reduce the trace to a JSON document of bounded size; those in page/ display it. */
#ifndef TF_HTML_HTML_H
#define TF_HTML_HTML_H

#include <stdio.h>

#include "analysis/report/analysis.h"

/* Analyses the trace, and reads its timeline once more. False after saying why that failed. */
bool tf_html_write(const struct tf_analysis_request *request, FILE *file);

#endif
