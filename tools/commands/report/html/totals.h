/* The page's regions, call paths and efficiencies. */
#ifndef TF_HTML_TOTALS_H
#define TF_HTML_TOTALS_H

#include "analysis/overview.h"
#include "commands/report/html/catalog.h"

/* Those that mean something for the run. */
json_t *tf_page_efficiency(struct tf_efficiency efficiency, struct tf_parallelism parallelism);

/* Sets `efficiency`, `regions`, `paths`, `pathsLeftOut` and `seenByDepth`. */
void tf_page_totals(json_t *page, const struct tf_catalog *catalog,
                    const struct tf_overview *overview);

#endif
