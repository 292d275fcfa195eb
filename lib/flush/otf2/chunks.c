#include "flush/otf2/chunks.h"

#include <stdlib.h>

/* Refusing a second chunk makes OTF2 write the first and ask again. */
static void *allocate_chunk(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                            void **chunk, uint64_t size)
{
    (void)unused, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = malloc(size));
}

static void free_chunk(void *unused, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool final)
{
    (void)unused, (void)type, (void)location, (void) final;
    free(*chunk);
    *chunk = NULL;
}

static OTF2_FlushType before_writing(void *error, OTF2_FileType type, OTF2_LocationRef location,
                                     void *caller, bool final)
{
    (void)type, (void)location, (void)caller, (void) final;
    return error && *(const char *)error ? OTF2_NO_FLUSH : OTF2_FLUSH;
}

OTF2_ErrorCode tf_otf2_write_by_chunks(OTF2_Archive *archive, char *error)
{
    static const OTF2_FlushCallbacks flushing = {before_writing, NULL};
    static const OTF2_MemoryCallbacks memory = {allocate_chunk, free_chunk};
    OTF2_ErrorCode result = OTF2_Archive_SetFlushCallbacks(archive, &flushing, error);
    return result ? result : OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
}
