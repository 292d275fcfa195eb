#include "flush/otf2/archive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "flush/state/directory.h"

/* OTF2 fixes the parameters of its callbacks. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A group has to fit in one chunk of definitions, and each member takes up to this much. */
#define GROUP_MEMBER_SIZE 10U

/* OTF2 has one error callback for the whole process. */
static struct {
    unsigned users;
    OTF2_ErrorCallback previous;
    OTF2_ErrorCode code; /* the first that no tf_check has seen */
    int system_error;
} errors;

static OTF2_ErrorCode note_error(void *unused, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments)
{
    if (code > OTF2_SUCCESS && !errors.code) {
        errors.code = code;
        errors.system_error = code >= OTF2_ERROR_E2BIG && code <= OTF2_ERROR_EXDEV ? errno : 0;
    }
    /* OTF2 3.0 frees a file's buffer when a write fails, and uses it again to close the file. So it
     * is told that all went well, and the next tf_check stops the flush. */
    return function && strstr(function, "posix_write") ? OTF2_SUCCESS : code;
}

void tf_check(struct tf_flush *flush, OTF2_ErrorCode result)
{
    if (!result && !errors.code)
        return;
    if (errors.code && errors.system_error)
        tf_flush_fail(flush, "%s", strerror(errors.system_error));
    else
        tf_flush_fail(flush, "OTF2: %s", OTF2_Error_GetDescription(errors.code ?: result));
    errors.code = OTF2_SUCCESS;
}

void *tf_check_handle(struct tf_flush *flush, void *handle)
{
    tf_check(flush, handle ? OTF2_SUCCESS : OTF2_ERROR_MEM_ALLOC_FAILED);
    return handle;
}

/* Refusing a second chunk makes OTF2 write the first and ask again. */
static void *allocate_chunk(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                            void **chunk, uint64_t size)
{
    return *chunk ? NULL : (*chunk = malloc(size));
}

static void free_chunk(void *unused, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool final)
{
    free(*chunk);
    *chunk = NULL;
}

static OTF2_FlushType before_writing(void *error, OTF2_FileType type, OTF2_LocationRef location,
                                     void *caller, bool final)
{
    return error && *(const char *)error ? OTF2_NO_FLUSH : OTF2_FLUSH;
}

OTF2_ErrorCode tf_otf2_write_by_chunks(OTF2_Archive *archive, char *error)
{
    static const OTF2_FlushCallbacks flushing = {before_writing, NULL};
    static const OTF2_MemoryCallbacks memory = {allocate_chunk, free_chunk};
    OTF2_ErrorCode result = OTF2_Archive_SetFlushCallbacks(archive, &flushing, error);
    return result ? result : OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
}

static size_t size_of(OTF2_Type type)
{
    return type == OTF2_TYPE_UINT8 || type == OTF2_TYPE_INT8                                ? 1
           : type == OTF2_TYPE_UINT16 || type == OTF2_TYPE_INT16                            ? 2
           : type == OTF2_TYPE_UINT32 || type == OTF2_TYPE_INT32 || type == OTF2_TYPE_FLOAT ? 4
                                                                                            : 8;
}

static OTF2_CallbackCode get_size(void *tree, OTF2_CollectiveContext *unused, uint32_t *size)
{
    *size = ((const struct tf_tree *)tree)->ranks;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode get_rank(void *tree, OTF2_CollectiveContext *unused, uint32_t *rank)
{
    *rank = ((const struct tf_tree *)tree)->rank;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode barrier(void *tree, OTF2_CollectiveContext *unused)
{
    uint64_t nothing = 0;
    tf_allreduce(tree, &nothing, sizeof nothing, tf_combine_max);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode broadcast(void *tree, OTF2_CollectiveContext *unused, void *data,
                                   uint32_t count, OTF2_Type type, uint32_t root)
{
    if (root != 0)
        return OTF2_CALLBACK_ERROR;
    tf_broadcast(tree, data, count * size_of(type));
    return OTF2_CALLBACK_SUCCESS;
}

/* OTF2 insists on having the next four, but only its SION substrate gathers or scatters. */
static OTF2_CallbackCode refuse_equal_parts(void *tree, OTF2_CollectiveContext *unused,
                                            const void *in, void *out, uint32_t count,
                                            OTF2_Type type, uint32_t root)
{
    return OTF2_CALLBACK_ERROR;
}

static OTF2_CallbackCode refuse_gatherv(void *tree, OTF2_CollectiveContext *unused, const void *in,
                                        uint32_t count, void *out, const uint32_t *counts,
                                        OTF2_Type type, uint32_t root)
{
    return OTF2_CALLBACK_ERROR;
}

static OTF2_CallbackCode refuse_scatterv(void *tree, OTF2_CollectiveContext *unused, const void *in,
                                         const uint32_t *counts, void *out, uint32_t count,
                                         OTF2_Type type, uint32_t root)
{
    return OTF2_CALLBACK_ERROR;
}

void tf_otf2_open(struct tf_flush *flush)
{
    char path[PATH_MAX];
    if (!tf_staging_path(flush, "", path))
        return;
    uint64_t chunks = (flush->job.locations * GROUP_MEMBER_SIZE + 4096) / OTF2_CHUNK_SIZE_MIN + 1;
    uint64_t definition_size = MIN(chunks * OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);

    if (errors.users++ == 0)
        errors.previous = OTF2_Error_RegisterCallback(note_error, NULL);
    flush->archive = tf_check_handle(
        flush, OTF2_Archive_Open(path, TF_ARCHIVE_NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                 definition_size, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    if (flush->archive)
        tf_check(flush, tf_otf2_write_by_chunks(flush->archive, flush->error));
    else
        tf_otf2_close(flush);
}

void tf_otf2_connect(struct tf_flush *flush)
{
    static const OTF2_CollectiveCallbacks collectives = {
        .otf2_get_size = get_size,
        .otf2_get_rank = get_rank,
        .otf2_barrier = barrier,
        .otf2_bcast = broadcast,
        .otf2_gather = refuse_equal_parts,
        .otf2_gatherv = refuse_gatherv,
        .otf2_scatter = refuse_equal_parts,
        .otf2_scatterv = refuse_scatterv,
    };
    flush->connected = true;
    tf_check(flush, OTF2_Archive_SetCollectiveCallbacks(flush->archive, &collectives, &flush->tree,
                                                        NULL, NULL));
}

void tf_otf2_close(struct tf_flush *flush)
{
    /* OTF2 aborts if asked to close an archive that is not connected. It holds no file. */
    if (flush->connected)
        tf_check(flush, OTF2_Archive_Close(flush->archive));
    flush->archive = NULL;
    if (--errors.users == 0)
        OTF2_Error_RegisterCallback(errors.previous, NULL);
}

void tf_set_property(struct tf_flush *flush, const char *name, const char *value)
{
    /* To OTF2, an empty value removes a property. */
    if (flush->tree.rank == 0 && value[0])
        tf_check(flush, OTF2_Archive_SetProperty(flush->archive, name, value, true));
}
