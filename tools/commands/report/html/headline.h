/* What the page says about the run as a whole: its summary, findings and reductions. */
#ifndef TF_HTML_HEADLINE_H
#define TF_HTML_HEADLINE_H

#include "analysis/report/analysis.h"
#include "commands/report/html/catalog.h"

/* Gives a new page with those. */
json_t *tf_page_headline(const struct tf_catalog *catalog, const struct tf_analysis *analysis);

#endif
