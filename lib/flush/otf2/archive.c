#include "flush/otf2/archive.h"

#include <errno.h>
#include <string.h>

#include "flush/otf2/chunks.h"
#include "flush/state/directory.h"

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
    (void)unused, (void)file, (void)line, (void)format, (void)arguments;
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
        tf_flush_fail(flush, "OTF2: %s",
                      OTF2_Error_GetDescription(errors.code ? errors.code : result));
    errors.code = OTF2_SUCCESS;
}

void *tf_check_handle(struct tf_flush *flush, void *handle)
{
    tf_check(flush, handle ? OTF2_SUCCESS : OTF2_ERROR_MEM_ALLOC_FAILED);
    return handle;
}

static size_t size_of(OTF2_Type type, uint32_t count)
{
    size_t size = type == OTF2_TYPE_UINT8 || type == OTF2_TYPE_INT8     ? 1
                  : type == OTF2_TYPE_UINT16 || type == OTF2_TYPE_INT16 ? 2
                  : type == OTF2_TYPE_UINT32 || type == OTF2_TYPE_INT32 || type == OTF2_TYPE_FLOAT
                      ? 4
                      : 8;
    return size * count;
}

static OTF2_CallbackCode get_size(void *tree, OTF2_CollectiveContext *unused, uint32_t *size)
{
    (void)unused;
    *size = ((const struct tf_tree *)tree)->ranks;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode get_rank(void *tree, OTF2_CollectiveContext *unused, uint32_t *rank)
{
    (void)unused;
    *rank = ((const struct tf_tree *)tree)->rank;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode barrier(void *tree, OTF2_CollectiveContext *unused)
{
    (void)unused;
    uint64_t nothing = 0;
    tf_allreduce(tree, &nothing, sizeof nothing, tf_combine_max);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode broadcast(void *tree, OTF2_CollectiveContext *unused, void *data,
                                   uint32_t count, OTF2_Type type, uint32_t root)
{
    (void)unused;
    if (root != 0)
        return OTF2_CALLBACK_ERROR;
    tf_broadcast(tree, data, size_of(type, count));
    return OTF2_CALLBACK_SUCCESS;
}

/* OTF2 insists on having the next four, but only its SION substrate gathers or scatters. */
static OTF2_CallbackCode refuse_equal_parts(void *tree, OTF2_CollectiveContext *unused,
                                            const void *in, void *out, uint32_t count,
                                            OTF2_Type type, uint32_t root)
{
    (void)tree, (void)unused, (void)in, (void)out, (void)count, (void)type, (void)root;
    return OTF2_CALLBACK_ERROR;
}

static OTF2_CallbackCode refuse_gatherv(void *tree, OTF2_CollectiveContext *unused, const void *in,
                                        uint32_t count, void *out, const uint32_t *counts,
                                        OTF2_Type type, uint32_t root)
{
    (void)counts;
    return refuse_equal_parts(tree, unused, in, out, count, type, root);
}

static OTF2_CallbackCode refuse_scatterv(void *tree, OTF2_CollectiveContext *unused, const void *in,
                                         const uint32_t *counts, void *out, uint32_t count,
                                         OTF2_Type type, uint32_t root)
{
    (void)counts;
    return refuse_equal_parts(tree, unused, in, out, count, type, root);
}

void tf_otf2_open(struct tf_flush *flush)
{
    char path[PATH_MAX];
    if (!tf_staging_path(flush, "", path))
        return;
    uint64_t chunks = (flush->job.locations * GROUP_MEMBER_SIZE + 4096) / OTF2_CHUNK_SIZE_MIN + 1;
    uint64_t definition_size = chunks * OTF2_CHUNK_SIZE_MIN;
    if (definition_size > OTF2_CHUNK_SIZE_MAX)
        definition_size = OTF2_CHUNK_SIZE_MAX;

    if (errors.users++ == 0)
        errors.previous = OTF2_Error_RegisterCallback(note_error, NULL);
    flush->archive = tf_check_handle(
        flush, OTF2_Archive_Open(path, TF_ARCHIVE_NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                 definition_size, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    if (flush->archive)
        tf_check(flush, tf_otf2_write_by_chunks(flush->archive, flush->error));
    else if (--errors.users == 0)
        OTF2_Error_RegisterCallback(errors.previous, NULL);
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

static void write_offsets(struct tf_flush *flush, const struct tf_location *location)
{
    OTF2_DefWriter *writer =
        tf_check_handle(flush, OTF2_Archive_GetDefWriter(flush->archive, location->id));
    if (!writer)
        return;
    for (int i = 0; i < 2; i++) {
        const struct tf_clock_offset *offset = &flush->time.offsets[i];
        tf_check(flush,
                 OTF2_DefWriter_WriteClockOffset(writer, offset->monotonic_ns, offset->offset_ns,
                                                 (double)offset->error_ns));
    }
    tf_check(flush, OTF2_Archive_CloseDefWriter(flush->archive, writer));
}

void tf_otf2_write_clock_offsets(struct tf_flush *flush)
{
    tf_check(flush, OTF2_Archive_OpenDefFiles(flush->archive));
    for (uint32_t i = 0; i < flush->location_count && !flush->error[0]; i++)
        if (tf_is_in_archive(&flush->locations[i]))
            write_offsets(flush, &flush->locations[i]);
    tf_check(flush, OTF2_Archive_CloseDefFiles(flush->archive));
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

void tf_otf2_abandon(struct tf_flush *flush)
{
    if (!flush->archive)
        return;
    tf_flush_fail(flush, "another rank has failed");
    tf_otf2_close(flush);
}

void tf_set_property(struct tf_flush *flush, const char *name, const char *value)
{
    /* To OTF2, an empty value removes a property. */
    if (flush->tree.rank == 0 && value[0])
        tf_check(flush, OTF2_Archive_SetProperty(flush->archive, name, value, true));
}
