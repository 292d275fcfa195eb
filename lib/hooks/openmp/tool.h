/* tracefit as an OMPT tool: all that the OpenMP runtime calls. */
#ifndef TF_HOOKS_OPENMP_TOOL_H
#define TF_HOOKS_OPENMP_TOOL_H

#include <omp-tools.h>

/* What ompt_start_tool returns, in a process that records. */
extern ompt_start_tool_result_t tf_openmp_tool;

#endif
