/* The page's charts of the time-resolved profile. */
#ifndef TF_HTML_SERIES_H
#define TF_HTML_SERIES_H

#include "analysis/overview.h"
#include "commands/report/html/catalog.h"

json_t *tf_page_series(const struct tf_catalog *catalog, struct tf_parallelism parallelism);

#endif
