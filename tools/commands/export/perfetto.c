/* The JSON trace format that Perfetto and chrome://tracing read. Its events need no order, so the
 * arrows can follow all the calls. */
#include <inttypes.h>
#include <math.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include "commands/export/formats.h"
#include "common/command.h"
#include "read/archive/events.h"
#include "read/archive/matcher.h"
#include "read/archive/windows.h"
#include "read/profile/drawn.h"

struct perfetto_writer {
    FILE *file;
    struct tf_archive *archive;
    const struct tf_ranges *ranks;
    struct tf_matcher *matcher;
    char **names; /* by region: as JSON, once it has been used */
    bool *named;  /* by rank */
    const char *separator;
    uint64_t flows;
};

/* The viewer takes thread 0 for the kernel's idle task, and wants thread ids that no two processes
 * share. */
static void open_event(struct perfetto_writer *writer, char phase, uint32_t location, uint64_t ns)
{
    fprintf(writer->file, "%s{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u",
            writer->separator, phase, writer->archive->locations.at[location].rank + 1,
            location + 1, ns / 1000, (unsigned)(ns % 1000));
    writer->separator = ",\n";
}

static void put_name(struct perfetto_writer *writer, const char *name)
{
    fputs(",\"name\":", writer->file);
    tf_put_json_text(writer->file, name);
}

static void put_label(struct perfetto_writer *writer, uint32_t location, const char *key,
                      char *label)
{
    open_event(writer, 'M', location, 0);
    fprintf(writer->file, ",\"name\":\"%s\",\"args\":{\"name\":", key);
    tf_put_json_text(writer->file, label);
    fputs("}}", writer->file);
    free(label);
}

static bool on_begin(void *self, uint32_t index)
{
    struct perfetto_writer *writer = self;
    const struct tf_archive_location *location = &writer->archive->locations.at[index];
    if (!tf_ranges_contain(writer->ranks, location->rank))
        return false;
    if (!writer->named[location->rank])
        put_label(writer, index, "process_name",
                  tf_format("rank %u%s%s", location->rank, *location->host ? " on " : "",
                            location->host));
    writer->named[location->rank] = true;
    put_label(writer, index, "thread_name", tf_copy_text(location->name));
    return true;
}

static void put_value(struct perfetto_writer *writer, OTF2_Type type, OTF2_AttributeValue value)
{
    const struct tf_archive *archive = writer->archive;
    if (type == OTF2_TYPE_STRING && value.stringRef != OTF2_UNDEFINED_STRING)
        tf_put_json_text(
            writer->file,
            archive->strings.at[tf_archive_index(archive, TF_DEF_STRING, value.stringRef)]);
    else if (type == OTF2_TYPE_UINT8 || type == OTF2_TYPE_UINT32)
        fprintf(writer->file, "%u", type == OTF2_TYPE_UINT8 ? value.uint8 : value.uint32);
    else if (type == OTF2_TYPE_UINT64)
        fprintf(writer->file, "%" PRIu64, value.uint64);
    else if (type == OTF2_TYPE_INT32 || type == OTF2_TYPE_INT64)
        fprintf(writer->file, "%" PRId64, type == OTF2_TYPE_INT32 ? value.int32 : value.int64);
    else if (type == OTF2_TYPE_DOUBLE && isfinite(value.float64))
        fprintf(writer->file, "%.17g", value.float64);
    else
        fputs("null", writer->file);
}

static void put_attributes(struct perfetto_writer *writer, const OTF2_AttributeList *attributes)
{
    const struct tf_archive *archive = writer->archive;
    for (uint32_t i = 0; i < OTF2_AttributeList_GetNumberOfElements(attributes); i++) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_GetAttributeByIndex(attributes, i, &id, &type, &value);
        fputs(i ? "," : ",\"args\":{", writer->file);
        tf_put_json_text(writer->file,
                         archive->attributes.at[tf_archive_index(archive, TF_DEF_ATTRIBUTE, id)]);
        fputc(':', writer->file);
        put_value(writer, type, value);
    }
    fputc('}', writer->file);
}

static const char *region_name(struct perfetto_writer *writer, uint32_t region)
{
    if (!writer->names[region]) {
        size_t size;
        FILE *text = tf_need(open_memstream(&writer->names[region], &size));
        fputs(",\"name\":", text);
        tf_put_json_text(text, writer->archive->regions.at[region].name);
        if (writer->archive->regions.at[region].paradigm == OTF2_PARADIGM_SAMPLING)
            fputs(",\"cat\":\"sampled\"", text);
        fclose(text);
    }
    return writer->names[region];
}

static void put_counters(struct perfetto_writer *writer, const struct tf_event *event, uint64_t ns)
{
    const struct tf_archive *archive = writer->archive;
    const struct tf_archive_metric *metric = &archive->metrics.at[event->ref];
    for (uint32_t i = 0; i < metric->count; i++) {
        uint32_t member = archive->metric_members.at[metric->first + i];
        double value = tf_event_value(archive, event, i);
        if (member == TF_NONE || !isfinite(value))
            continue;
        open_event(writer, 'C', event->location, ns);
        put_name(writer, archive->members.at[member].name);
        /* Counters belong to the process; the id keeps those of two threads apart. */
        if (archive->locations.at[event->location].thread &&
            archive->locations.at[event->location].type != OTF2_LOCATION_TYPE_METRIC)
            fprintf(writer->file, ",\"id\":%u", archive->locations.at[event->location].thread);
        fprintf(writer->file, ",\"args\":{\"value\":%.15g}}", value);
    }
}

static void put_instant(struct perfetto_writer *writer, const struct tf_event *event, uint64_t ns)
{
    const struct tf_archive *archive = writer->archive;
    open_event(writer, 'i', event->location, ns);
    if (event->kind == TF_EVENT_SWITCH) {
        put_name(writer, event->number ? "recording resumes" : "recording pauses");
    } else if (event->kind == TF_EVENT_SAMPLE) {
        fputs(region_name(writer, event->ref), writer->file);
    } else if (event->tag != TF_NONE) {
        put_name(writer, archive->strings.at[event->tag]);
    } else {
        put_name(writer, archive->parameters.at[event->ref]);
        fprintf(writer->file, ",\"args\":{\"value\":%" PRId64 "}", (int64_t)event->number);
    }
    fputs(",\"s\":\"t\"}", writer->file);
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct perfetto_writer *writer = self;
    uint64_t ns = tf_archive_since(writer->archive, event->time);
    switch (event->kind) {
    case TF_EVENT_ENTER:
    case TF_EVENT_LEAVE:
        open_event(writer, event->kind == TF_EVENT_ENTER ? 'B' : 'E', event->location, ns);
        fputs(region_name(writer, event->ref), writer->file);
        if (event->attributes)
            put_attributes(writer, event->attributes);
        fputc('}', writer->file);
        tf_matcher_add(writer->matcher, event);
        break;
    case TF_EVENT_METRIC:
        put_counters(writer, event, ns);
        break;
    case TF_EVENT_PARAMETER:
        if (!tf_holds_samples(writer->archive, &writer->archive->locations.at[event->location]))
            put_instant(writer, event, ns);
        break;
    case TF_EVENT_SAMPLE:
    case TF_EVENT_SWITCH:
        put_instant(writer, event, ns);
        break;
    default:
        tf_matcher_add(writer->matcher, event);
    }
    return NULL;
}

static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)location, (void)time;
    tf_matcher_end_location(((struct perfetto_writer *)self)->matcher);
}

/* An arrow is tied to the calls that are open at its two times. A receive is often recorded at the
 * very time of its Leave, so the arrow ends a nanosecond before; and the viewer takes no arrow that
 * points backwards, as clock errors can make it. */
static void on_message(void *self, const struct tf_participant *send,
                       const struct tf_participant *receive)
{
    struct perfetto_writer *writer = self;
    uint64_t sent = tf_archive_since(writer->archive, send->first.time);
    uint64_t received = tf_archive_since(writer->archive, receive->last.time);
    received -= received > sent && receive->last.time > receive->entered;
    writer->flows++;
    open_event(writer, 's', send->first.location, sent);
    fprintf(writer->file,
            ",\"name\":\"message\",\"cat\":\"mpi\",\"id\":%" PRIu64
            ",\"args\":{\"tag\":%u,\"bytes\":%" PRIu64 "}}",
            writer->flows, send->tag, send->bytes);
    open_event(writer, 'f', receive->last.location, received > sent ? received : sent);
    fprintf(writer->file, ",\"name\":\"message\",\"cat\":\"mpi\",\"id\":%" PRIu64 ",\"bp\":\"e\"}",
            writer->flows);
}

/* The windows are a process after the last rank. A slow one may overlap a typical one, so each kind
 * has a thread. */
static void put_windows(struct perfetto_writer *writer)
{
    tf_window_list windows = tf_marked_windows(writer->archive);
    unsigned process = writer->archive->ranks + 1;
    if (windows.count) {
        fprintf(writer->file,
                "%s{\"ph\":\"M\",\"pid\":%u,\"name\":\"process_name\","
                "\"args\":{\"name\":\"windows in full detail\"}}",
                writer->separator, process);
        writer->separator = ",\n";
    }
    TF_EACH (window, windows) {
        uint64_t length = window->to - window->from;
        fprintf(writer->file,
                ",\n{\"ph\":\"X\",\"pid\":%u,\"tid\":%zu,\"ts\":%" PRIu64 ".%03u,\"dur\":%" PRIu64
                ".%03u,\"name\":\"%s\"}",
                process, writer->archive->locations.count + 1 + !window->slow, window->from / 1000,
                (unsigned)(window->from % 1000), length / 1000, (unsigned)(length % 1000),
                window->slow ? "slow step" : "window");
    }
    free(windows.at);
}

bool tf_write_perfetto(FILE *file, struct tf_archive *archive, const struct tf_ranges *ranks)
{
    struct perfetto_writer writer = {.file = file,
                                     .archive = archive,
                                     .ranks = ranks,
                                     .matcher = tf_matcher_new(archive),
                                     .names =
                                         tf_allocate(archive->regions.count, sizeof *writer.names),
                                     .named = tf_allocate(archive->ranks, sizeof *writer.named),
                                     .separator = "\n"};
    __fsetlocking(file, FSETLOCKING_BYCALLER);
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", file);
    tf_events_read(archive, "exporting", &(struct tf_visitor){&writer, on_begin, on_event, on_end});
    /* Before pairing, to which the ranks that were left out look like faults. */
    bool good = tf_archive_is_usable(archive);
    tf_matcher_finish(writer.matcher, &(struct tf_match_visitor){&writer, .message = on_message});
    put_windows(&writer);
    fputs("\n]}\n", file);
    for (size_t i = 0; i < archive->regions.count; i++)
        free(writer.names[i]);
    free(writer.names);
    free(writer.named);
    return good;
}
