/* What the page says about the run as a whole: its summary, reductions and gaps. */
#ifndef TF_HTML_HEADLINE_H
#define TF_HTML_HEADLINE_H

#include "analysis/report/analysis.h"

/* Gives a new page with those. */
json_t *tf_page_headline(const struct tf_analysis *analysis);

#endif
