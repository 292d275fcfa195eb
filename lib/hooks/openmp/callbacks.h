/* Translates the OpenMP runtime's OMPT callbacks into enter and leave. */
#ifndef TF_HOOKS_OPENMP_CALLBACKS_H
#define TF_HOOKS_OPENMP_CALLBACKS_H

#include <omp-tools.h>

/* What ompt_start_tool returns, in a process that records. */
ompt_start_tool_result_t *tf_openmp_tool(void);

#endif
