#include "read/profile/waiting.h"

#include <stdlib.h>
#include <string.h>

#include "image/reader.h"
#include "read/summary/json.h"

struct waiting_reader {
    struct tf_job_waiting *waiting;
    uint64_t ranks;
    TF_ARRAY(uint32_t) comms; /* by the rank's own index */
};

static uint32_t number_or_none(const json_t *source, const char *key, uint64_t limit)
{
    uint64_t number = tf_json_count(source, key);
    return json_object_get(source, key) && number < limit ? (uint32_t)number : TF_NONE;
}

static unsigned index_of(const char *word, const char *const *words)
{
    for (unsigned i = 0; words[i]; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    return TF_NONE;
}

static void read_members(struct tf_waiting_comm *comm, const json_t *runs, uint64_t ranks)
{
    TF_EACH_ITEM (run, runs) {
        uint64_t first = (uint64_t)json_integer_value(json_array_get(run, 0)),
                 last = (uint64_t)json_integer_value(json_array_get(run, 1)),
                 stride = (uint64_t)json_integer_value(json_array_get(run, 2));
        for (uint64_t rank = first; rank <= last && last < ranks && stride && stride <= ranks &&
                                    comm->members.count < ranks;
             rank += stride)
            *TF_APPEND(comm->members) = (uint32_t)rank;
    }
}

static void read_comm(struct waiting_reader *reader, uint32_t rank, const json_t *source)
{
    struct tf_job_waiting *waiting = reader->waiting;
    uint32_t index = tf_names_add(&waiting->comm_ids, tf_json_text(source, "id"));
    if (index == waiting->comms.count)
        TF_APPEND(waiting->comms)->name = tf_copy_text(tf_json_text(source, "name"));
    struct tf_waiting_comm *comm = &waiting->comms.at[index];
    if (!comm->members.count) {
        read_members(comm, json_object_get(source, "members"), reader->ranks);
        read_members(comm, json_object_get(source, "remote"), reader->ranks);
    }
    tf_map_put(&waiting->counts_of, tf_pair(rank, index), (uint32_t)waiting->counts.count);
    *TF_APPEND(waiting->counts) = (struct tf_comm_counts){
        tf_json_count(source, "collectives"), tf_json_count(source, "children"),
        (uint32_t)tf_json_count(source, "checksum")};
    *TF_APPEND(reader->comms) = index;
}

static uint32_t comm_of(const struct waiting_reader *reader, const json_t *source)
{
    uint32_t own = number_or_none(source, "comm", reader->comms.count);
    return own < reader->comms.count ? reader->comms.at[own] : TF_NONE;
}

static tf_operation_list read_operations(const struct waiting_reader *reader, const json_t *source)
{
    static const char *const kinds[] = {"receive", "send", "isend", "collective", "constructor", 0};
    tf_operation_list list = {0};
    TF_EACH_ITEM (item, source) {
        unsigned kind = index_of(tf_json_text(item, "kind"), kinds);
        struct tf_operation operation = {kind,
                                         comm_of(reader, item),
                                         number_or_none(item, "peer", reader->ranks),
                                         number_or_none(item, "tag", TF_NONE),
                                         (uint32_t)tf_json_count(item, "operation"),
                                         tf_json_count(item, "number")};
        bool sends = kind == TF_OPERATION_SEND || kind == TF_OPERATION_ISEND;
        if (kind != TF_NONE && operation.comm != TF_NONE && !(sends && operation.peer == TF_NONE))
            *TF_APPEND(list) = operation;
    }
    return list;
}

static struct tf_waiting_call read_call(const struct waiting_reader *reader, const json_t *source)
{
    static const char *const words[] = {"all", "any", "polled", "finalized", NULL};
    unsigned until = index_of(tf_json_text(source, "until"), words);
    return (struct tf_waiting_call){
        number_or_none(source, "thread", TF_NONE), tf_copy_text(tf_json_text(source, "name")),
        until == TF_NONE ? TF_UNTIL_ANY : until, tf_json_count(source, "requests"),
        read_operations(reader, json_object_get(source, "operations"))};
}

void tf_job_waiting_read(struct tf_job_waiting **waiting, uint32_t rank, uint64_t ranks,
                         const json_t *source)
{
    if (!json_is_object(source) || rank >= ranks || ranks > TF_MAX_RANKS)
        return;
    if (!*waiting)
        *waiting = tf_allocate(1, sizeof **waiting);
    struct waiting_reader reader = {.waiting = *waiting, .ranks = ranks};
    TF_EACH_ITEM (comm, json_object_get(source, "communicators"))
        read_comm(&reader, rank, comm);
    struct tf_waiting_rank own = {
        .is_known = true,
        .time = (double)tf_json_count(source, "time_ns"),
        .quiet = (double)tf_json_count(source, "quiet_ns"),
        .longest_quiet = (double)tf_json_count(source, "longest_quiet_ns"),
        .blocked = (double)tf_json_count(source, "blocked_ns"),
        .longest_blocked = (double)tf_json_count(source, "longest_blocked_ns"),
        .timeout = (double)tf_json_count(source, "timeout_ns"),
        .is_threaded = json_is_true(json_object_get(source, "threaded")),
        .is_partial = json_is_true(json_object_get(source, "partial")),
        .posted = read_operations(&reader, json_object_get(source, "posted"))};
    TF_EACH_ITEM (call, json_object_get(source, "calls"))
        *TF_APPEND(own.calls) = read_call(&reader, call);
    TF_EACH_ITEM (item, json_object_get(source, "unreceived")) {
        struct tf_sent sent = {number_or_none(item, "peer", ranks), comm_of(&reader, item),
                               number_or_none(item, "tag", TF_NONE),
                               (int32_t)json_integer_value(json_object_get(item, "count")),
                               json_is_true(json_object_get(item, "first"))};
        if (sent.sender != TF_NONE)
            *TF_APPEND(own.unreceived) = sent;
    }
    while ((*waiting)->ranks.count <= rank)
        (void)TF_APPEND((*waiting)->ranks);
    (*waiting)->ranks.at[rank] = own;
    free(reader.comms.at);
}

void tf_job_waiting_free(struct tf_job_waiting *waiting)
{
    if (!waiting)
        return;
    TF_EACH (rank, waiting->ranks) {
        TF_EACH (call, rank->calls) {
            free(call->name);
            free(call->operations.at);
        }
        free(rank->calls.at);
        free(rank->posted.at);
        free(rank->unreceived.at);
    }
    TF_EACH (comm, waiting->comms) {
        free(comm->name);
        free(comm->members.at);
    }
    free(waiting->ranks.at);
    free(waiting->comms.at);
    free(waiting->counts.at);
    tf_names_free(&waiting->comm_ids);
    tf_map_free(&waiting->counts_of);
    free(waiting);
}

const struct tf_waiting_rank *tf_waiting_of(const struct tf_job_waiting *waiting, uint32_t rank)
{
    static const struct tf_waiting_rank unknown;
    return rank < waiting->ranks.count ? &waiting->ranks.at[rank] : &unknown;
}

const struct tf_comm_counts *tf_comm_counts_of(const struct tf_job_waiting *waiting, uint32_t rank,
                                               uint32_t comm)
{
    uint32_t index = tf_map_get(&waiting->counts_of, tf_pair(rank, comm));
    return index == TF_NONE ? NULL : &waiting->counts.at[index];
}
