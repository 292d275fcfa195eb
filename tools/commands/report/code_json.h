/* The fields `libraries`, `lines`, `loops` and `line_gaps` of the report for scripts. */
#ifndef TF_REPORT_CODE_JSON_H
#define TF_REPORT_CODE_JSON_H

#include "analysis/report/analysis.h"
#include "common/json_writer.h"

/* `listed` has each function's place in the report's `functions`. */
void tf_emit_code(struct tf_json_writer *json, const struct tf_analysis *analysis,
                  const uint32_t *listed);

#endif
