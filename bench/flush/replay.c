/* Flushes an image of one thread, and writes the same events from an array with nothing but the
 * OTF2 writer, in turns. Prints the CPU seconds of both, and the calls, for each round.
 *
 *     replay IMAGE ROUNDS */
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "flush/containers/bytes.h"
#include "flush/flush.h"
#include "flush/state/directory.h"

#define DIRECTORY "replay"

struct event {
    uint64_t time;
    uint32_t region;
    uint32_t is_enter;
};

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "replay: cannot %s\n", what);
        exit(1);
    }
}

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static OTF2_CallbackCode add_enter(OTF2_LocationRef location, OTF2_TimeStamp time,
                                   uint64_t position, void *events, OTF2_AttributeList *list,
                                   OTF2_RegionRef region)
{
    (void)location, (void)position, (void)list;
    tf_bytes_add(events, &(struct event){time, region, true}, sizeof(struct event));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode add_leave(OTF2_LocationRef location, OTF2_TimeStamp time,
                                   uint64_t position, void *events, OTF2_AttributeList *list,
                                   OTF2_RegionRef region)
{
    (void)location, (void)position, (void)list;
    tf_bytes_add(events, &(struct event){time, region, false}, sizeof(struct event));
    return OTF2_CALLBACK_SUCCESS;
}

static void read_events(struct tf_bytes *events)
{
    OTF2_Reader *reader = OTF2_Reader_Open(DIRECTORY "/traces.otf2");
    require(reader, "open the trace");
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    OTF2_Reader_SelectLocation(reader, 0);
    OTF2_Reader_OpenEvtFiles(reader);
    OTF2_EvtReader *location = OTF2_Reader_GetEvtReader(reader, 0);
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, add_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, add_leave);
    OTF2_Reader_RegisterEvtCallbacks(reader, location, callbacks, events);
    uint64_t count;
    require(OTF2_Reader_ReadAllLocalEvents(reader, location, &count) == OTF2_SUCCESS &&
                !events->failed,
            "read the events");
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    OTF2_Reader_Close(reader);
}

static OTF2_FlushType always(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                             void *caller, bool final)
{
    (void)unused, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

/* Reusing one chunk is the fastest way to run the writer. */
static void *lend_chunk(void *memory, OTF2_FileType type, OTF2_LocationRef location, void **lent,
                        uint64_t size)
{
    (void)type, (void)location, (void)size;
    return *lent ? NULL : (*lent = memory);
}

static void take_chunk(void *memory, OTF2_FileType type, OTF2_LocationRef location, void **lent,
                       bool final)
{
    (void)memory, (void)type, (void)location, (void) final;
    *lent = NULL;
}

static void write_bare(const struct event *events, size_t count)
{
    static const OTF2_FlushCallbacks flushing = {always, NULL};
    static const OTF2_MemoryCallbacks memory = {lend_chunk, take_chunk};
    static uint8_t chunk[OTF2_CHUNK_SIZE_MIN];
    OTF2_Archive *archive =
        OTF2_Archive_Open(DIRECTORY, "traces", OTF2_FILEMODE_WRITE, sizeof chunk, sizeof chunk,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, chunk);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, 0);
    for (const struct event *event = events; event < events + count; event++)
        require((event->is_enter ? OTF2_EvtWriter_Enter(writer, NULL, event->time, event->region)
                                 : OTF2_EvtWriter_Leave(writer, NULL, event->time,
                                                        event->region)) == OTF2_SUCCESS,
                "write an event");
    OTF2_Archive_CloseEvtWriter(archive, writer);
    OTF2_Archive_CloseEvtFiles(archive);
    require(OTF2_Archive_Close(archive) == OTF2_SUCCESS, "close the archive");
}

int main(int argc, char **argv)
{
    struct stat status;
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    require(file && fstat(fileno(file), &status) == 0, "open the image");
    struct tf_flush_request request = {.image = malloc((size_t)status.st_size),
                                       .size = (size_t)status.st_size,
                                       .directory = DIRECTORY,
                                       .quiet = true};
    require(request.image && fread(request.image, request.size, 1, file) == 1, "read the image");
    fclose(file);
    mkdir(DIRECTORY, 0777);

    struct tf_bytes events = {0};
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        double start = cpu_seconds();
        require(tf_flush(&request), "flush");
        double flush = cpu_seconds() - start;
        if (!events.size)
            read_events(&events);
        tf_remove_trace(DIRECTORY);

        size_t count = events.size / sizeof(struct event);
        start = cpu_seconds();
        write_bare((const struct event *)events.data, count);
        printf("%f %f %zu\n", flush, cpu_seconds() - start, count / 2);
        tf_remove_trace(DIRECTORY);
    }
    tf_bytes_free(&events);
    free(request.image);
    return 0;
}
