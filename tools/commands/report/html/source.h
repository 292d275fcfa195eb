/* The page's listings: the source of the heaviest functions, with the time at each line. */
#ifndef TF_HTML_SOURCE_H
#define TF_HTML_SOURCE_H

#include <jansson.h>

#include "analysis/lines/hot_lines.h"
#include "commands/report/html/catalog.h"

/* As `Source` in page/data.js. */
json_t *tf_page_source(const struct tf_catalog *catalog, const struct tf_hot_lines *hot);

#endif
