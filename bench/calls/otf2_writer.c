/* The bare OTF2 writer, called straight from XRay's hooks. It holds all events until the end. */
#include <otf2/otf2.h>

#include "xray_api.h"

static OTF2_Archive *archive;
static OTF2_EvtWriter *writer;

static void handle(int32_t function, int kind)
{
    uint64_t now = __builtin_ia32_rdtsc();
    if (kind == XRAY_ENTRY)
        OTF2_EvtWriter_Enter(writer, NULL, now, (OTF2_RegionRef)function);
    else
        OTF2_EvtWriter_Leave(writer, NULL, now, (OTF2_RegionRef)function);
}

static OTF2_FlushType always(void *data, OTF2_FileType type, OTF2_LocationRef location,
                             void *caller, bool last)
{
    (void)data, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

__attribute__((constructor)) static void start(void)
{
    static const OTF2_FlushCallbacks callbacks = {always, NULL};
    archive = OTF2_Archive_Open("otf2-baseline", "traces", OTF2_FILEMODE_WRITE, 1 << 20, 4 << 20,
                                OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    writer = OTF2_Archive_GetEvtWriter(archive, 0);
    __xray_set_handler(handle);
    __xray_patch();
}

__attribute__((destructor)) static void finish(void)
{
    __xray_unpatch();
    OTF2_Archive_CloseEvtWriter(archive, writer);
    OTF2_Archive_CloseEvtFiles(archive);
    OTF2_Archive_Close(archive);
}
