/* A library that was linked with -fxray-shared expects these of XRay's runtime. With ours it needs
 * no module_stub.c, and can be loaded by a program that has no XRay. */
#include <stdint.h>

#include "runtime/modules.h"

#define MAX_LIBRARIES 4096

/* Its trampolines, which nothing calls, refer to XRay's handlers. */
TF_EXPORT void *_ZN6__xray19XRayPatchedFunctionE, *_ZN6__xray13XRayArgLoggerE;
TF_EXPORT void *_ZN6__xray22XRayPatchedCustomEventE, *_ZN6__xray21XRayPatchedTypedEventE;

/* By id. Constructors and destructors run under the dynamic linker's lock. */
static const void *maps[MAX_LIBRARIES];

TF_EXPORT int32_t __xray_register_dso(const void *sleds, const void *sleds_end)
{
    for (int32_t id = 1; sleds != sleds_end && id < MAX_LIBRARIES; id++) {
        if (!maps[id]) {
            maps[id] = sleds;
            tracefit_module_loaded(sleds, sleds, sleds_end);
            return id;
        }
    }
    return -1;
}

TF_EXPORT _Bool __xray_deregister_dso(int32_t id)
{
    if (id < 1 || id >= MAX_LIBRARIES)
        return 0;
    tracefit_module_unloading(maps[id]);
    maps[id] = 0;
    return 1;
}
