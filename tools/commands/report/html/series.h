/* The page's charts of the time-resolved profile. Ranks have intervals of their own; here they are
 * brought to common ones. */
#ifndef TF_HTML_SERIES_H
#define TF_HTML_SERIES_H

#include "commands/report/html/catalog.h"

json_t *tf_page_series(const struct tf_catalog *catalog);

#endif
