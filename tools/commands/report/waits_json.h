/* The fields `lost_time` and `waits` of the JSON report. */
#ifndef TF_REPORT_WAITS_JSON_H
#define TF_REPORT_WAITS_JSON_H

#include "analysis/report/analysis.h"
#include "common/json_writer.h"

void tf_emit_waits(struct tf_json_writer *json, const struct tf_analysis *analysis);

#endif
