#include "read/archive/events.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/progress.h"
#include "read/archive/decode.h"
#include "read/archive/direct.h"
#include "read/archive/files.h"
#include "read/archive/otf2_errors.h"
#include "read/archive/stream.h"

#define EVENTS_AT_ONCE 16384

struct events_pass {
    struct tf_stream_state stream;
    OTF2_Reader *reader;
    OTF2_DefReaderCallbacks *definition_callbacks;
    OTF2_EvtReaderCallbacks *event_callbacks;
    struct tf_direct_reader *direct; /* or null */
};

static OTF2_CallbackCode on_mapping(void *data, OTF2_MappingType type, const OTF2_IdMap *map)
{
    (void)type, (void)map;
    ((struct tf_local_definitions *)data)->has_mappings = true;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_offset(void *data, OTF2_TimeStamp time, int64_t offset, double error)
{
    (void)error;
    struct tf_local_definitions *local = data;
    if (local->offset_count < sizeof local->offsets / sizeof *local->offsets) {
        local->offsets[local->offset_count].time = time;
        local->offsets[local->offset_count].offset = offset;
    }
    local->offset_count++;
    return OTF2_CALLBACK_SUCCESS;
}

/* Local definitions hold the mapping tables and clock offsets, which the library then applies by
 * itself. */
static bool read_local_definitions(const struct events_pass *pass, uint64_t id, uint64_t size,
                                   struct tf_local_definitions *local)
{
    OTF2_Reader *reader = pass->reader;
    OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, id);
    uint64_t count = 0;
    if (!definitions)
        return false;
    OTF2_Reader_RegisterDefCallbacks(reader, definitions, pass->definition_callbacks, local);
    bool good = OTF2_Reader_ReadLocalDefinitions(reader, definitions, size, &count) == OTF2_SUCCESS;
    OTF2_Reader_CloseDefReader(reader, definitions);
    return good && count < size;
}

/* Goes on after the first `count`. An event takes at least a byte. That bound stops the library
 * from going round in circles in a file that was cut short. */
static bool read_events(struct events_pass *pass, uint64_t id, uint64_t size, uint64_t *count)
{
    OTF2_Reader *reader = pass->reader;
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, id);
    uint64_t skipped = 0;
    if (!events)
        return false;
    bool good = OTF2_Reader_ReadLocalEvents(reader, events, *count, &skipped) == OTF2_SUCCESS &&
                skipped == *count &&
                OTF2_Reader_RegisterEvtCallbacks(reader, events, pass->event_callbacks,
                                                 &pass->stream) == OTF2_SUCCESS;
    for (uint64_t read = EVENTS_AT_ONCE; good && read == EVENTS_AT_ONCE;) {
        read = 0;
        good = OTF2_Reader_ReadLocalEvents(reader, events, EVENTS_AT_ONCE, &read) == OTF2_SUCCESS;
        *count += read;
        good = good && (*count <= size || size == 0);
        tf_progress_add(read);
    }
    OTF2_Reader_CloseEvtReader(reader, events);
    return good;
}

static char *file_of(const struct tf_archive *archive, uint64_t id, const char *suffix)
{
    return tf_beside_anchor(archive->anchor, tf_phrase("/%" PRIu64 ".%s", id, suffix).text);
}

/* Returns null, or what is wrong with the file that `path` is left at, which is to be freed. */
static const char *read_files(struct events_pass *pass, uint64_t id, char **path, uint64_t *count)
{
    struct tf_stream_state *stream = &pass->stream;
    struct tf_local_definitions local = {0};
    const struct tf_archive *archive = stream->archive;
    const char *fault;
    uint64_t size = tf_file_size(*path = file_of(archive, id, "def"));
    if (archive->ours && (fault = tf_file_fault(*path)))
        return fault;
    if (size && !read_local_definitions(pass, id, size, &local))
        return tf_otf2_error();
    free(*path);
    size = tf_file_size(*path = file_of(archive, id, "evt"));
    if (archive->ours && (fault = tf_file_fault(*path)))
        return fault;
    if (pass->direct && tf_direct_read(pass->direct, stream, *path, &local, count))
        return NULL;
    if (stream->copy_failed || read_events(pass, id, size, count) || stream->copy_failed)
        return NULL;
    return tf_otf2_error();
}

void tf_check_event_count(struct tf_archive *archive, uint32_t index)
{
    struct tf_archive_location *location = &archive->locations.at[index];
    if (location->events_read == UINT64_MAX)
        return;
    if (location->events != location->events_read && location->events != OTF2_UNDEFINED_UINT64)
        TF_FAULT(&archive->faults, COUNT,
                 "%s has %" PRIu64 " events, but its definition says %" PRIu64,
                 tf_archive_who(archive, index).text, location->events_read, location->events);
    location->events = location->events_read;
}

static void read_location(struct events_pass *pass, uint32_t index)
{
    struct tf_stream_state *stream = &pass->stream;
    struct tf_archive *archive = stream->archive;
    struct tf_archive_location *location = &archive->locations.at[index];
    uint64_t count = 0;
    char *path;
    stream->event = (struct tf_event){.location = index};
    stream->has_tasks = false;
    const char *fault = read_files(pass, location->id, &path, &count);
    if (fault && (location->events || count || archive->ours)) {
        TF_FAULT(&archive->faults, FILE, "%s: %s: %s", tf_archive_who(archive, index).text, path,
                 fault);
        if (!archive->unreadable)
            archive->unreadable = tf_format("%s: %s", path, fault);
    }
    free(path);
    if (stream->copy_failed)
        return;
    location->events_read = fault ? UINT64_MAX : count;
    tf_stream_end_location(stream);
}

/* The library searches its list of locations for each one, so a reader gets only so many. */
#define LOCATIONS_AT_ONCE 1024

static void read_batch(struct events_pass *pass, uint32_t first)
{
    struct tf_stream_state *stream = &pass->stream;
    struct tf_archive *archive = stream->archive;
    const struct tf_visitor *visitor = stream->visitor;
    size_t end = first + LOCATIONS_AT_ONCE;
    if (end > archive->locations.count)
        end = archive->locations.count;
    OTF2_Reader *reader = pass->reader = tf_archive_reader(archive);
    if (!reader)
        exit(tf_fail("cannot read %s: %s", archive->anchor, tf_otf2_error()));
    for (uint32_t index = first; index < end; index++)
        OTF2_Reader_SelectLocation(reader, archive->locations.at[index].id);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    for (uint32_t index = first; index < end && !stream->copy_failed; index++) {
        if (visitor->begin && !visitor->begin(visitor->self, index)) {
            tf_progress_add(archive->locations.at[index].events);
            continue;
        }
        read_location(pass, index);
        if (visitor->end && !stream->copy_failed)
            visitor->end(visitor->self, index, stream->event.time);
    }
    OTF2_Reader_CloseDefFiles(reader);
    OTF2_Reader_CloseEvtFiles(reader);
    OTF2_Reader_Close(reader);
}

bool tf_events_read(struct tf_archive *archive, const char *work, const struct tf_visitor *visitor)
{
    struct events_pass pass = {.stream = {.archive = archive, .visitor = visitor},
                               .definition_callbacks = OTF2_DefReaderCallbacks_New(),
                               .event_callbacks = tf_decode_callbacks(),
                               .direct = tf_direct_new(archive)};
    OTF2_DefReaderCallbacks_SetMappingTableCallback(pass.definition_callbacks, on_mapping);
    OTF2_DefReaderCallbacks_SetClockOffsetCallback(pass.definition_callbacks, on_offset);
    tf_progress_start(work, archive->events);
    for (uint32_t first = 0; first < archive->locations.count && !pass.stream.copy_failed;
         first += LOCATIONS_AT_ONCE)
        read_batch(&pass, first);
    tf_progress_end();
    tf_direct_free(pass.direct);
    OTF2_EvtReaderCallbacks_Delete(pass.event_callbacks);
    OTF2_DefReaderCallbacks_Delete(pass.definition_callbacks);
    free(pass.stream.calls.at);
    return !pass.stream.copy_failed;
}
