/* The findings, as the page takes them. */
#ifndef TF_HTML_FINDINGS_H
#define TF_HTML_FINDINGS_H

#include <jansson.h>

#include "analysis/findings/findings.h"
#include "commands/report/html/catalog.h"
#include "commands/report/html/lanes.h"

json_t *tf_page_findings(const struct tf_catalog *catalog, const struct tf_findings *found,
                         const struct tf_lanes *lanes);

#endif
