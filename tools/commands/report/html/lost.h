/* Where each rank's time went, the causes of waiting and the critical path, as the page takes them.
 */
#ifndef TF_HTML_LOST_H
#define TF_HTML_LOST_H

#include <jansson.h>

#include "analysis/waits/waiting.h"
#include "commands/report/html/catalog.h"

json_t *tf_page_lost_time(const struct tf_catalog *catalog, const struct tf_waiting *waiting);

#endif
