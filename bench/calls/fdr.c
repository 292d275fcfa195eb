/* XRay's flight data recorder, with room for every call. */
#include <stdlib.h>

#include "xray_api.h"

__attribute__((constructor)) static void start(void)
{
    __xray_log_select_mode("xray-fdr");
    if (__xray_log_init_mode("xray-fdr", "func_duration_threshold_us=0:buffer_size=1048576:"
                                         "buffer_max=256") != XRAY_LOG_INITIALIZED)
        abort();
    __xray_patch();
}

__attribute__((destructor)) static void finish(void)
{
    __xray_log_finalize();
    __xray_log_flushLog();
}
