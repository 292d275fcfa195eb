/* The page's own pass over the archive, for the calls and counters. */
#ifndef TF_HTML_TIMELINE_H
#define TF_HTML_TIMELINE_H

#include "commands/report/html/catalog.h"
#include "commands/report/html/survey.h"

/* Sets `timeline`, `counters` and `matrix`. The calls get what the rest of `page` leaves of `size`
 * bytes, so this comes last. */
void tf_page_timeline(json_t *page, struct tf_survey *survey, const struct tf_catalog *catalog,
                      const struct tf_findings *found, size_t size);

#endif
