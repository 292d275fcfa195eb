/* An event file is a row of chunks of one size. Each has a header and then records, which begin
 * with their type. An event is a record after an optional time and an optional list of attributes.
 * Most records state their length. A number is a count of bytes and then those, or 0xff for all
 * ones. */
#include "read/archive/direct.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/progress.h"
#include "read/archive/decode.h"
#include "read/archive/otf2_records.h"

enum record_type {
    END_OF_CHUNK = 0,
    END_OF_FILE = 2,
    CHUNK_HEADER = 3,
    TIMESTAMP = 5,
    ATTRIBUTE_LIST = 6,
    ENTER = 12,
    LEAVE = 13,
    METRIC = 31,
};

#define LITTLE_ENDIAN_MARK 0x42
#define HEADER_SIZE 18
#define ALL_ONES 0xff
#define LONG_RECORD 0xff /* in place of a length, which then follows in 8 bytes */
#define MOST_FIELDS 6
/* Zeros after a chunk. They let the fields of a record be read before its end is checked. */
#define PADDING 128

struct tf_direct_reader {
    uint8_t *chunk;
    uint64_t chunk_size;
    OTF2_AttributeList *attributes;

    /* The clock's correction, which is linear. */
    uint64_t origin;
    int64_t offset;
    double slope;
};

/* A place in a chunk. After a fault it lies beyond `end`. */
struct chunk_cursor {
    const uint8_t *at, *end;
};

struct tf_direct_reader *tf_direct_new(const struct tf_archive *archive)
{
    uint8_t major, minor, patch;
    uint64_t event_chunk, definition_chunk;
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || !archive->ours || archive->by_otf2_only ||
        OTF2_Reader_GetVersion(archive->reader, &major, &minor, &patch) != OTF2_SUCCESS ||
        OTF2_Reader_GetChunkSize(archive->reader, &event_chunk, &definition_chunk) !=
            OTF2_SUCCESS ||
        major != 3 || event_chunk > OTF2_CHUNK_SIZE_MAX)
        return NULL;
    struct tf_direct_reader *reader = tf_allocate(1, sizeof *reader);
    reader->chunk = tf_allocate(event_chunk + PADDING, 1);
    reader->chunk_size = event_chunk;
    reader->attributes = tf_need(OTF2_AttributeList_New());
    return reader;
}

void tf_direct_free(struct tf_direct_reader *reader)
{
    if (!reader)
        return;
    OTF2_AttributeList_Delete(reader->attributes);
    free(reader->chunk);
    free(reader);
}

static inline bool is_sound(const struct chunk_cursor *cursor)
{
    return cursor->at <= cursor->end;
}

static inline uint64_t take_word(struct chunk_cursor *cursor)
{
    uint64_t word;
    memcpy(&word, cursor->at, sizeof word);
    cursor->at += sizeof word;
    return word;
}

/* `width` is that of its type, in bytes. */
static inline uint64_t take_number(struct chunk_cursor *cursor, unsigned width)
{
    unsigned size = *cursor->at++;
    if (size > width) {
        cursor->at = size == ALL_ONES ? cursor->at : cursor->end + 1;
        return UINT64_MAX >> (64 - 8 * width);
    }
    uint64_t word = take_word(cursor);
    cursor->at -= sizeof word - size;
    return size == sizeof word ? word : word & ((UINT64_C(1) << 8 * size) - 1);
}

/* Moves past a record that states its length, and gives its body. */
static struct chunk_cursor take_body(struct chunk_cursor *cursor)
{
    uint64_t length = *cursor->at++;
    if (length == LONG_RECORD)
        length = take_word(cursor);
    if (!is_sound(cursor) || length > (uint64_t)(cursor->end - cursor->at))
        return (struct chunk_cursor){cursor->end + 1, cursor->end};
    cursor->at += length;
    return (struct chunk_cursor){cursor->at - length, cursor->at};
}

static bool read_attributes(struct chunk_cursor body, OTF2_AttributeList *list)
{
    OTF2_AttributeList_RemoveAllAttributes(list);
    for (uint64_t left = take_number(&body, 4); left && is_sound(&body); left--) {
        OTF2_AttributeRef id = (OTF2_AttributeRef)take_number(&body, 4);
        OTF2_Type type = *body.at++;
        OTF2_AttributeValue value = {0};
        if (type == OTF2_TYPE_UINT64)
            value.uint64 = take_number(&body, 8);
        else if (type == OTF2_TYPE_STRING)
            value.stringRef = (OTF2_StringRef)take_number(&body, 4);
        else if (type == OTF2_TYPE_UINT8)
            value.uint8 = *body.at++;
        else
            return false;
        if (OTF2_AttributeList_TestAttributeByID(list, id) ||
            OTF2_AttributeList_AddAttribute(list, id, type, value) != OTF2_SUCCESS)
            return false;
    }
    return body.at == body.end;
}

static bool read_metric(struct tf_stream_state *stream, struct chunk_cursor body,
                        const struct tf_record_head *head)
{
    OTF2_Type types[UINT8_MAX];
    OTF2_MetricValue values[UINT8_MAX];
    OTF2_MetricRef metric = (OTF2_MetricRef)take_number(&body, 4);
    uint8_t count = *body.at++;
    for (unsigned i = 0; i < count && is_sound(&body); i++) {
        types[i] = *body.at++;
        values[i].unsigned_int = take_number(&body, 8);
    }
    if (is_sound(&body))
        tf_decode_metric(stream, head, metric, count, types, values);
    return is_sound(&body);
}

/* Any record but a call. False if it is unknown or damaged; nothing was delivered then. */
static bool read_record(struct tf_stream_state *stream, struct chunk_cursor *cursor, uint8_t type,
                        const struct tf_record_head *head)
{
#define LAYOUT(record, type, n, layout) [type] = (layout),
    static const char *const layouts[UINT8_MAX + 1] = {TF_DIRECT_EVENTS(LAYOUT)};
    const char *layout = layouts[type];
    if (type == METRIC)
        return read_metric(stream, take_body(cursor), head);
    if (!layout)
        return false;
    uint64_t fields[MOST_FIELDS] = {0}, *field = fields;
    struct chunk_cursor body, *source = cursor;
    if (*layout == '!') {
        layout++;
    } else {
        body = take_body(cursor);
        source = &body;
    }
    for (; *layout; layout++)
        *field++ = *layout == '1' ? *source->at++ : take_number(source, (unsigned)(*layout - '0'));
    if (is_sound(source))
        tf_decode_fields(stream, head, type, fields);
    return is_sound(source);
}

static inline uint64_t corrected(const struct tf_direct_reader *reader, uint64_t time)
{
    int64_t offset = reader->offset;
    if (reader->slope != 0)
        offset += llrint(reader->slope * (double)(int64_t)(time - reader->origin));
    return time + (uint64_t)offset;
}

/* Returns the type of the record that it has stopped at, or -1 if that is no end. */
static int read_chunk(struct tf_direct_reader *reader, struct tf_stream_state *stream, size_t size,
                      uint64_t *count)
{
    const uint8_t *chunk = reader->chunk, *end = chunk + size;
    struct chunk_cursor header = {chunk + 2, end};
    if (size <= HEADER_SIZE || chunk[0] != CHUNK_HEADER || chunk[1] != LITTLE_ENDIAN_MARK ||
        take_word(&header) != *count + 1 ||
        (chunk[HEADER_SIZE] != TIMESTAMP && chunk[HEADER_SIZE] != END_OF_FILE))
        return -1;
    uint64_t time = 0;
    for (const uint8_t *at = chunk + HEADER_SIZE; at < end && !stream->copy_failed; ++*count) {
        struct chunk_cursor cursor = {at, end};
        uint8_t type = *cursor.at++;
        if (type == TIMESTAMP) {
            time = corrected(reader, take_word(&cursor));
            type = *cursor.at++;
        }
        if (type == ENTER || type == LEAVE) {
            OTF2_RegionRef region = (OTF2_RegionRef)take_number(&cursor, 4);
            if (!is_sound(&cursor))
                return -1;
            tf_decode_call(stream, &(struct tf_record_head){time, *count + 1, NULL}, type == ENTER,
                           region);
            at = cursor.at;
            continue;
        }
        if (type == END_OF_CHUNK || type == END_OF_FILE)
            return is_sound(&cursor) ? type : -1;
        struct chunk_cursor rest = cursor; /* so that `cursor` can stay in registers */
        struct tf_record_head head = {time, *count + 1, NULL};
        if (type == ATTRIBUTE_LIST) {
            if (!read_attributes(take_body(&rest), head.attributes = reader->attributes))
                return -1;
            type = *rest.at++;
        }
        if (!read_record(stream, &rest, type, &head))
            return -1;
        at = rest.at;
    }
    return -1;
}

/* As OTF2 does: it interpolates between two offsets, and ignores a single one. */
static bool set_clock(struct tf_direct_reader *reader, const struct tf_local_definitions *local)
{
    reader->offset = 0;
    reader->slope = 0;
    if (local->offset_count != 2 || local->offsets[1].time <= local->offsets[0].time)
        return local->offset_count == 0;
    reader->origin = local->offsets[0].time;
    reader->offset = local->offsets[0].offset;
    reader->slope =
        (double)(int64_t)((uint64_t)local->offsets[1].offset - (uint64_t)reader->offset) /
        (double)(local->offsets[1].time - reader->origin);
    return fabs(reader->slope) < 1;
}

bool tf_direct_read(struct tf_direct_reader *reader, struct tf_stream_state *stream,
                    const char *path, const struct tf_local_definitions *local, uint64_t *count)
{
    *count = 0;
    if (local->has_mappings || !set_clock(reader, local))
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC), stop = END_OF_CHUNK;
    if (file < 0)
        return false;
    for (off_t offset = 0; stop == END_OF_CHUNK; offset += (off_t)reader->chunk_size) {
        ssize_t got = pread(file, reader->chunk, reader->chunk_size, offset);
        size_t size = got > 0 ? (size_t)got : 0;
        uint64_t before = *count;
        memset(reader->chunk + size, 0, PADDING);
        stop = read_chunk(reader, stream, size, count);
        tf_progress_add(*count - before);
    }
    close(file);
    return stop == END_OF_FILE;
}
