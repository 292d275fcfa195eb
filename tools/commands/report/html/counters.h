/* The page's charts of the archive's metrics: memory, the user's counters and the like. */
#ifndef TF_HTML_COUNTERS_H
#define TF_HTML_COUNTERS_H

#include <jansson.h>

#include "read/archive/events.h"

struct tf_counters;

struct tf_counters *tf_counters_new(const struct tf_archive *archive, uint64_t duration);
void tf_counters_free(struct tf_counters *counters);
/* Takes a TF_EVENT_METRIC. */
void tf_counters_add(struct tf_counters *counters, const struct tf_event *event);
json_t *tf_counters_list(const struct tf_counters *counters);

#endif
