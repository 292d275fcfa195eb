#include "flush/parts/mpi/waiting.h"

#include <inttypes.h>
#include <stdlib.h>

#include "flush/job/clock.h"
#include "flush/json/json.h"
#include "flush/parts/mpi/unreceived.h"
#include "image/waiting.h"

/* Of one rank. With more, it is marked as partial. */
#define MOST_COMMS 1024U
#define MOST_REQUESTS 16384U

struct open_comm {
    const struct tf_stored_comm *stored;
    const struct tf_mpi_group *group, *peers;
    bool is_used; /* by an operation, so that its members are written */
};

struct open_request {
    const struct tf_stored_request *stored;
    uint32_t comm;
    bool is_awaited;
};

struct waiting_writer {
    struct tf_flush *flush;
    struct tf_json *json;
    const struct tf_waiting_table *table;
    struct open_comm *comms;
    struct open_request *requests;
    uint32_t comm_count, request_count;
    bool is_partial;
};

/* Readers of JSON refuse more, and a damaged image may have any number. */
static void put_count(struct tf_json *json, const char *key, uint64_t count)
{
    tf_json_uint(json, key, MIN(count, INT64_MAX));
}

static uint64_t offset_of(const struct waiting_writer *writer, uint64_t address)
{
    return address ? address - writer->flush->image.header.base : 0;
}

/* The limits also end a chain that is a loop. */
static void read_comms(struct waiting_writer *writer)
{
    struct tf_image *image = &writer->flush->image;
    uint32_t slots = writer->table->comm_slots, seen = 0;
    const uint64_t *chains = tf_image_at(image, writer->table->comms, slots * sizeof *chains, 8);
    for (uint32_t slot = 0; chains && slot < slots; slot++) {
        const struct tf_stored_comm *stored;
        for (uint64_t at = chains[slot];
             (stored = TF_IMAGE_AT(image, offset_of(writer, at), struct tf_stored_comm)) &&
             seen++ < MOST_COMMS;
             at = stored->chain) {
            struct open_comm comm = {
                stored, tf_read_group(writer->flush, offset_of(writer, stored->group)),
                tf_read_group(writer->flush, offset_of(writer, stored->peers)), false};
            if (comm.group && comm.peers)
                writer->comms[writer->comm_count++] = comm;
        }
    }
    writer->is_partial |= seen > MOST_COMMS;
}

static uint32_t comm_with_handle(const struct waiting_writer *writer, uint64_t handle)
{
    for (uint32_t i = 0; i < writer->comm_count; i++)
        if (!((writer->comms[i].stored->handle ^ handle) & writer->table->handle_mask))
            return i;
    return TF_NONE;
}

static uint32_t comm_at(const struct waiting_writer *writer, uint64_t address)
{
    for (uint32_t i = 0; i < writer->comm_count; i++)
        if ((uint64_t)((const uint8_t *)writer->comms[i].stored - writer->flush->image.bytes) ==
            offset_of(writer, address))
            return i;
    return TF_NONE;
}

static void read_requests(struct waiting_writer *writer)
{
    struct tf_image *image = &writer->flush->image;
    uint32_t slots = writer->table->request_slots, seen = 0;
    const tf_ref *chains = tf_image_at(image, writer->table->requests, slots * sizeof *chains, 4);
    for (uint32_t slot = 0; chains && slot < slots; slot++) {
        const struct tf_stored_request *stored;
        for (tf_ref at = chains[slot];
             (stored = TF_IMAGE_AT(image, at, struct tf_stored_request)) && seen++ < MOST_REQUESTS;
             at = stored->chain) {
            if (stored->flags & TF_STORED_INACTIVE)
                continue;
            struct open_request request = {stored, comm_at(writer, stored->comm), false};
            if (request.comm == TF_NONE)
                writer->is_partial = true;
            else
                writer->requests[writer->request_count++] = request;
        }
    }
    writer->is_partial |= seen > MOST_REQUESTS;
}

static void begin_operation(struct waiting_writer *writer, const char *kind, uint32_t comm)
{
    writer->comms[comm].is_used = true;
    tf_json_open(writer->json, NULL, '{');
    tf_json_string(writer->json, "kind", kind);
    tf_json_uint(writer->json, "comm", comm);
}

/* The world rank, or TF_NONE. */
static uint32_t peer_of(const struct waiting_writer *writer, uint32_t comm, int32_t peer)
{
    const struct tf_mpi_group *peers = writer->comms[comm].peers;
    return (uint32_t)peer < peers->size ? tf_mpi_member(peers, (uint32_t)peer) : TF_NONE;
}

/* A wildcard is left out. */
static void write_message(struct waiting_writer *writer, const char *kind, uint32_t comm,
                          struct tf_open_envelope envelope)
{
    if (comm == TF_NONE || (envelope.peer != writer->table->any_source &&
                            peer_of(writer, comm, envelope.peer) == TF_NONE))
        return;
    begin_operation(writer, kind, comm);
    if (envelope.peer != writer->table->any_source)
        tf_json_uint(writer->json, "peer", peer_of(writer, comm, envelope.peer));
    if (envelope.tag != writer->table->any_tag)
        tf_json_uint(writer->json, "tag", (uint32_t)envelope.tag);
    tf_json_close(writer->json, '}');
}

static void write_collective(struct waiting_writer *writer, uint32_t comm, uint64_t number,
                             struct tf_open_envelope how)
{
    uint32_t root = tf_mpi_has_root((uint32_t)how.tag) ? peer_of(writer, comm, how.peer) : TF_NONE;
    begin_operation(writer, "collective", comm);
    put_count(writer->json, "number", number);
    tf_json_uint(writer->json, "operation", (uint32_t)how.tag);
    if (root != TF_NONE)
        tf_json_uint(writer->json, "peer", root);
    tf_json_close(writer->json, '}');
}

static void write_request(struct waiting_writer *writer, const struct open_request *request)
{
    const struct tf_stored_request *stored = request->stored;
    struct tf_open_envelope envelope = {stored->peer, stored->tag};
    if (stored->kind == TF_KIND_COLLECTIVE) {
        envelope.peer = (int32_t)((uint32_t)stored->peer - TF_ROOT_RANK);
        write_collective(writer, request->comm, stored->number, envelope);
    } else if (stored->kind == TF_KIND_SEND || stored->kind == TF_KIND_RECEIVE) {
        write_message(writer, stored->kind == TF_KIND_SEND ? "isend" : "receive", request->comm,
                      envelope);
    }
}

static void write_awaited(struct waiting_writer *writer, const struct tf_thread_call *call)
{
    uint32_t count = MIN(call->kind == TF_OPEN_POLLS ? call->polled : call->count, TF_OPEN_HANDLES);
    for (uint32_t i = 0; i < writer->request_count; i++) {
        struct open_request *request = &writer->requests[i];
        bool is_given = call->count > TF_OPEN_HANDLES;
        for (uint32_t j = 0; j < count && !is_given; j++)
            is_given = call->handles[j] == request->stored->handle;
        if (is_given && !request->is_awaited) {
            request->is_awaited = true;
            write_request(writer, request);
        }
    }
}

static void write_operations(struct waiting_writer *writer, const struct tf_thread_call *call)
{
    uint32_t comm = comm_with_handle(writer, call->comm);
    const struct tf_stored_comm *stored = comm == TF_NONE ? NULL : writer->comms[comm].stored;
    if (call->kind == TF_OPEN_MESSAGES || call->kind == TF_OPEN_POLLS)
        write_message(writer, "receive", comm, call->receive);
    if (call->kind == TF_OPEN_MESSAGES)
        write_message(writer, "send", comm, call->send);
    if (call->kind == TF_OPEN_ALL || call->kind == TF_OPEN_ANY || call->kind == TF_OPEN_POLLS)
        write_awaited(writer, call);
    if (call->kind == TF_OPEN_COLLECTIVE && stored)
        write_collective(writer, comm, stored->collectives + 1, call->receive);
    if (call->kind == TF_OPEN_CONSTRUCTOR && stored) {
        begin_operation(writer, "constructor", comm);
        put_count(writer->json, "number", stored->children + 1);
        tf_json_close(writer->json, '}');
    }
}

static const struct tf_location *location_of(const struct tf_flush *flush, uint32_t tid)
{
    for (uint32_t i = 0; i < flush->location_count; i++) {
        const struct tf_thread *thread = flush->locations[i].thread;
        if (thread->kind == TF_THREAD_PROGRAM && thread->tid == tid && !thread->ended_time)
            return &flush->locations[i];
    }
    return NULL;
}

static void write_call(struct waiting_writer *writer, const struct tf_thread_call *call)
{
    struct tf_image *image = &writer->flush->image;
    bool polls = call->kind == TF_OPEN_POLLS;
    const struct tf_location *location = location_of(writer->flush, call->tid);
    if (call->kind == TF_OPEN_NONE || (polls && (!writer->table->only_polls || !location)))
        return;
    const struct tf_region *region =
        TF_IMAGE_AT(image, offset_of(writer, call->region), struct tf_region);
    struct tf_json *json = writer->json;
    tf_json_open(json, NULL, '{');
    if (location)
        tf_json_uint(json, "thread", location->number);
    tf_json_string(json, "name", region ? tf_image_text(image, region->name) : "MPI");
    tf_json_string(json, "until",
                   polls                            ? "polled"
                   : call->kind == TF_OPEN_ANY      ? "any"
                   : call->kind == TF_OPEN_FINALIZE ? "finalized"
                                                    : "all");
    if (call->kind == TF_OPEN_ALL && call->count > TF_OPEN_HANDLES)
        tf_json_uint(json, "requests", call->count);
    tf_json_open(json, "operations", '[');
    write_operations(writer, call);
    tf_json_close(json, ']');
    tf_json_close(json, '}');
}

static void write_unreceived(struct waiting_writer *writer, const struct tf_channels *channels)
{
    struct tf_bytes ids = {0}, receives = {0}, found = {0};
    for (uint32_t i = 0; i < writer->comm_count; i++)
        tf_bytes_add(&ids, &writer->comms[i].stored->id, sizeof(uint64_t));
    for (uint32_t i = 0; i < writer->request_count; i++) {
        const struct open_request *request = &writer->requests[i];
        const struct tf_stored_request *stored = request->stored;
        struct tf_counted_receive receive = {peer_of(writer, request->comm, stored->peer),
                                             request->comm, (uint32_t)stored->tag};
        if (stored->kind == TF_KIND_RECEIVE && (stored->flags & TF_STORED_NUMBERED) &&
            stored->number && receive.sender != TF_NONE)
            tf_bytes_add(&receives, &receive, sizeof receive);
    }
    if (!ids.failed && !receives.failed)
        tf_find_unreceived(
            &(struct tf_unreceived_search){channels, (const uint64_t *)ids.data, writer->comm_count,
                                           (const struct tf_counted_receive *)receives.data,
                                           receives.size / sizeof(struct tf_counted_receive)},
            &found);
    writer->is_partial |= ids.failed || receives.failed || found.failed;
    struct tf_json *json = writer->json;
    tf_json_open(json, "unreceived", '[');
    for (size_t at = 0; at < found.size; at += sizeof(struct tf_unreceived)) {
        const struct tf_unreceived *message = (const struct tf_unreceived *)(found.data + at);
        char count[24];
        snprintf(count, sizeof count, "%" PRId64, message->count);
        tf_json_open(json, NULL, '{');
        tf_json_uint(json, "peer", message->sender);
        tf_json_literal(json, "count", count);
        if (message->comm != TF_NONE) {
            tf_json_uint(json, "comm", message->comm);
            tf_json_uint(json, "tag", message->tag);
        }
        if (message->is_first)
            tf_json_bool(json, "first", true);
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
    tf_bytes_free(&ids);
    tf_bytes_free(&receives);
    tf_bytes_free(&found);
}

static void write_group(struct tf_json *json, const char *key, const struct tf_mpi_group *group)
{
    tf_json_open(json, key, '[');
    for (uint32_t i = 0; i < group->run_count; i++) {
        const struct tf_mpi_run *run = &group->runs[i];
        uint32_t end = i + 1 < group->run_count ? run[1].position : group->size;
        uint32_t last = tf_mpi_member(group, end - 1);
        tf_json_open(json, NULL, '[');
        tf_json_uint(json, NULL, MIN(run->first, last));
        tf_json_uint(json, NULL, MAX(run->first, last));
        tf_json_uint(json, NULL, MAX((uint64_t)llabs(run->stride), 1U));
        tf_json_close(json, ']');
    }
    tf_json_close(json, ']');
}

static void write_comm(const struct waiting_writer *writer, const struct open_comm *comm)
{
    struct tf_json *json = writer->json;
    const struct tf_stored_comm *stored = comm->stored;
    char id[17];
    snprintf(id, sizeof id, "%" PRIx64, stored->id);
    tf_json_open(json, NULL, '{');
    tf_json_string(json, "id", id);
    tf_json_string(json, "name",
                   stored->serial || stored->name
                       ? tf_image_text(&writer->flush->image, stored->name)
                       : "MPI_COMM_WORLD");
    put_count(json, "collectives", stored->collectives);
    tf_json_uint(json, "checksum", stored->operations);
    put_count(json, "children", stored->children);
    if (comm->is_used)
        write_group(json, "members", comm->group);
    if (comm->is_used && comm->peers != comm->group)
        write_group(json, "remote", comm->peers);
    tf_json_close(json, '}');
}

/* Whether the layer has missed something that it would have counted. */
static bool has_lost_count(struct tf_flush *flush, const struct tf_channels *channels)
{
    const struct tf_mpi_section *section = tf_mpi_section_of(&flush->image);
    if (!section || !channels->counts)
        return true;
    const uint64_t *losses = section->losses;
    return channels->counts->bypassed || channels->diverged.count || losses[TF_MPI_LOSS_CHANNELS] ||
           losses[TF_MPI_LOSS_REQUESTS] || losses[TF_MPI_LOSS_COMMUNICATORS] ||
           losses[TF_MPI_LOSS_COUNTERS] || losses[TF_MPI_LOSS_PARTITIONED] ||
           losses[TF_MPI_LOSS_BYPASSED_WAITS];
}

static void write_mpi(struct waiting_writer *writer, const struct tf_channels *channels,
                      const struct tf_list *calls)
{
    struct tf_json *json = writer->json;
    read_comms(writer);
    read_requests(writer);
    tf_json_open(json, "calls", '[');
    for (uint32_t i = 0; i < calls->count; i++)
        write_call(writer,
                   TF_IMAGE_AT(&writer->flush->image, calls->refs[i], struct tf_thread_call));
    tf_json_close(json, ']');
    tf_json_open(json, "posted", '[');
    for (uint32_t i = 0; i < writer->request_count; i++)
        if (!writer->requests[i].is_awaited)
            write_request(writer, &writer->requests[i]);
    tf_json_close(json, ']');
    write_unreceived(writer, channels);
    tf_json_open(json, "communicators", '[');
    for (uint32_t i = 0; i < writer->comm_count; i++)
        write_comm(writer, &writer->comms[i]);
    tf_json_close(json, ']');
    tf_json_bool(json, "threaded", writer->table->is_threaded);
    tf_json_bool(json, "partial", writer->is_partial || has_lost_count(writer->flush, channels));
}

static void write_times(const struct waiting_writer *writer, const struct tf_list *calls)
{
    struct tf_flush *flush = writer->flush;
    const struct tf_waiting_table *table = writer->table;
    uint64_t changes = flush->image.header.ranks != 0;
    for (uint32_t i = 0; i < calls->count; i++) {
        const struct tf_thread_call *call =
            TF_IMAGE_AT(&flush->image, calls->refs[i], struct tf_thread_call);
        changes += tf_thread_call_changes(call->calls, call->kind);
    }
    /* A rank that was killed ends at its last event, and that is what it has not had for long. */
    uint64_t looked = MAX(table->looked, flush->time.start);
    uint64_t quiet =
        changes == table->changes && !table->lacks_calls ? looked - MIN(table->changed, looked) : 0;
    const struct tf_timebase *time = &flush->time;
    struct tf_json *json = writer->json;
    put_count(json, "time_ns",
              tf_job_ns(flush, tf_clamp_ticks(time, looked)) +
                  tf_duration_ns(time, looked - MIN(looked, time->end)));
    tf_json_uint(json, "quiet_ns", tf_duration_ns(time, quiet));
    tf_json_uint(json, "longest_quiet_ns", tf_duration_ns(time, table->longest_quiet));
    tf_json_uint(json, "blocked_ns",
                 tf_duration_ns(time, MIN(quiet, looked - MIN(table->ran, looked))));
    tf_json_uint(json, "longest_blocked_ns", tf_duration_ns(time, table->longest_blocked));
    if (table->timeout_ns)
        put_count(json, "timeout_ns", table->timeout_ns);
}

void tf_waiting_write(struct tf_flush *flush, const struct tf_channels *channels,
                      struct tf_json *json)
{
    const struct tf_header *header = &flush->image.header;
    struct waiting_writer writer = {.flush = flush, .json = json};
    if (flush->missing || header->state == TF_IMAGE_FINISHED ||
        !(writer.table = TF_IMAGE_AT(&flush->image, header->sections[TF_SECTION_WAITING],
                                     struct tf_waiting_table)))
        return;
    struct tf_list calls = TF_LIST(flush, writer.table->calls, struct tf_thread_call);
    tf_json_open(json, "waiting", '{');
    write_times(&writer, &calls);
    if (header->ranks && (writer.comms = tf_flush_alloc(flush, MOST_COMMS, sizeof *writer.comms)) &&
        (writer.requests = tf_flush_alloc(flush, MOST_REQUESTS, sizeof *writer.requests)))
        write_mpi(&writer, channels, &calls);
    tf_json_close(json, '}');
    free(writer.comms);
    free(writer.requests);
    free(calls.refs);
}
