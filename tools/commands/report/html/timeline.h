/* The one pass over the archive, for all that the page takes from events. */
#ifndef TF_HTML_TIMELINE_H
#define TF_HTML_TIMELINE_H

#include "commands/report/html/catalog.h"
#include "read/archive/archive.h"

/* Sets `timeline`, `counters` and `matrix`. The calls get what the rest of `page` leaves of `size`
 * bytes, so this comes last. */
void tf_page_timeline(json_t *page, struct tf_archive *archive, const struct tf_catalog *catalog,
                      size_t size);

#endif
