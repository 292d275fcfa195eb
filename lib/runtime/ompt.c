/* How an OpenMP runtime finds the library. */

#include "hooks/openmp/tool.h"
#include "runtime/start.h"

TF_EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned int omp_version,
                                                    const char *runtime_version)
{
    (void)omp_version, (void)runtime_version;
    return tf_start() ? &tf_openmp_tool : NULL;
}
