#include "read/archive/sort_match.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/progress.h"

typedef TF_ARRAY(struct tf_end) end_list;

static int by_posting(const struct tf_end *a, const struct tf_end *b)
{
    TF_ORDER_BY(a->posted, b->posted);
    TF_ORDER_BY(a->first.location, b->first.location);
    TF_ORDER_BY(a->first.position, b->first.position);
    return 0;
}

static int by_request(const void *left, const void *right)
{
    const struct tf_end *a = left, *b = right;
    TF_ORDER_BY(a->self, b->self);
    TF_ORDER_BY(a->number, b->number);
    return by_posting(a, b);
}

static bool is_send(const struct tf_end *end)
{
    return end->kind == TF_EVENT_SEND || end->kind == TF_EVENT_SEND_POST;
}

static int by_channel(const struct tf_end *a, const struct tf_end *b)
{
    TF_ORDER_BY(a->comm, b->comm);
    TF_ORDER_BY(is_send(a) ? tf_pair(a->self, a->peer) : tf_pair(a->peer, a->self),
                is_send(b) ? tf_pair(b->self, b->peer) : tf_pair(b->peer, b->self));
    TF_ORDER_BY(a->tag, b->tag);
    return 0;
}

static int by_message(const void *a, const void *b)
{
    int order = by_channel(a, b);
    return order ? order : by_posting(a, b);
}

/* Collectives, team members and forks are each counted on their own. */
static int role(const struct tf_end *end)
{
    return end->kind == TF_EVENT_FORK ? 2 : end->kind == TF_EVENT_TEAM_BEGIN;
}

static int by_member(const void *left, const void *right)
{
    const struct tf_end *a = left, *b = right;
    TF_ORDER_BY(a->comm, b->comm);
    TF_ORDER_BY(a->self, b->self);
    TF_ORDER_BY(role(a), role(b));
    return by_posting(a, b);
}

/* `tag` tells apart the processes that share the definition of a self communicator. */
static int by_instance(const struct tf_end *a, const struct tf_end *b)
{
    TF_ORDER_BY(a->comm, b->comm);
    TF_ORDER_BY(a->tag, b->tag);
    TF_ORDER_BY(role(a) > 0, role(b) > 0);
    TF_ORDER_BY(a->number, b->number);
    return 0;
}

static int by_instance_member(const void *left, const void *right)
{
    const struct tf_end *a = left, *b = right;
    int order = by_instance(a, b);
    TF_ORDER_BY(order, 0);
    TF_ORDER_BY(role(a), role(b));
    TF_ORDER_BY(a->self, b->self);
    return 0;
}

static int by_lock(const struct tf_end *a, const struct tf_end *b)
{
    TF_ORDER_BY(a->self, b->self);
    TF_ORDER_BY(a->operation, b->operation);
    TF_ORDER_BY(a->tag, b->tag);
    return 0;
}

static int by_acquisition(const void *left, const void *right)
{
    const struct tf_end *a = left, *b = right;
    int order = by_lock(a, b);
    TF_ORDER_BY(order, 0);
    TF_ORDER_BY(a->number, b->number);
    return by_posting(a, b);
}

static struct tf_sorter *new_sorter(int (*compare)(const void *, const void *))
{
    return tf_sorter_new(sizeof(struct tf_end), compare, TF_SORTER_MEMORY);
}

void tf_ends_init(struct tf_ends *ends, struct tf_archive *archive)
{
    *ends = (struct tf_ends){.archive = archive,
                             .requests = new_sorter(by_request),
                             .sends = new_sorter(by_message),
                             .receives = new_sorter(by_message),
                             .members = new_sorter(by_member),
                             .locks = new_sorter(by_acquisition)};
}

/* An end without a communicator has been counted as a fault already. */
static void add_whole(struct tf_ends *ends, const struct tf_end *end)
{
    bool receive = end->kind == TF_EVENT_RECEIVE || end->kind == TF_EVENT_RECEIVE_DONE;
    if (end->comm != TF_NONE)
        tf_sorter_add(is_send(end) ? ends->sends : receive ? ends->receives : ends->members, end);
}

void tf_ends_add(struct tf_ends *ends, const struct tf_end *end)
{
    if (end->kind >= TF_EVENT_SEND_POST && end->kind <= TF_EVENT_CANCEL)
        tf_sorter_add(ends->requests, end);
    else if (end->kind == TF_EVENT_LOCK || end->kind == TF_EVENT_UNLOCK)
        tf_sorter_add(ends->locks, end);
    else
        add_whole(ends, end);
    ends->count++;
}

static bool take(struct tf_sorter *sorter, struct tf_end *end)
{
    const struct tf_end *next = tf_sorter_peek(sorter);
    if (!next)
        return false;
    *end = *next;
    tf_sorter_pop(sorter);
    return true;
}

static bool is_post(const struct tf_end *end)
{
    return end->kind == TF_EVENT_SEND_POST || end->kind == TF_EVENT_RECEIVE_POST ||
           end->kind == TF_EVENT_COLLECTIVE_POST;
}

static void abandon_requests(struct tf_ends *ends, end_list *open)
{
    TF_EACH (post, *open) {
        TF_FAULT_AT(ends->archive, REQUEST, post->first, "request %" PRIu64 " is never completed",
                    post->number);
        /* The message is on its way all the same, and takes its place in the channel. */
        if (post->kind == TF_EVENT_SEND_POST) {
            post->last.position = 0;
            add_whole(ends, post);
        }
    }
    open->count = 0;
}

static void complete_request(struct tf_ends *ends, const struct tf_end *post,
                             const struct tf_end *done)
{
    if (done->kind == TF_EVENT_CANCEL)
        return;
    /* Each kind of completion follows its kind of post in the enumeration. */
    if (done->kind != post->kind + 1) {
        TF_FAULT_AT(ends->archive, REQUEST, done->last,
                    "request %" PRIu64 " is completed as another kind than it was posted",
                    done->number);
        return;
    }
    struct tf_end whole = post->kind == TF_EVENT_SEND_POST ? *post : *done;
    whole.first = post->first;
    whole.posted = post->posted;
    whole.last = done->last;
    whole.entered = done->entered;
    add_whole(ends, &whole);
}

/* A request may be completed by another thread than posted it. Some tools number requests per
 * thread, so one id can be open on several; a completion prefers its own thread's. */
static void match_requests(struct tf_ends *ends)
{
    end_list open = {0};
    for (struct tf_end half; take(ends->requests, &half);) {
        if (open.count && (open.at[0].self != half.self || open.at[0].number != half.number))
            abandon_requests(ends, &open);
        struct tf_end *post = NULL;
        TF_EACH (candidate, open)
            if (candidate->first.location == half.first.location)
                post = candidate;
        if (is_post(&half)) {
            if (post)
                abandon_requests(ends, &(end_list){post, 1, 1});
            *(post ? post : TF_APPEND(open)) = half;
            continue;
        }
        tf_progress_add(1);
        if (open.count == 0 && half.kind == TF_EVENT_TEST) {
            /* Score-P records the tests of a persistent request that has not been started. */
            TF_FAULT_AT(ends->archive, INACTIVE_REQUEST, half.last,
                        "request %" PRIu64 " is not known", half.number);
        } else if (open.count == 0) {
            TF_FAULT_AT(ends->archive, REQUEST, half.last, "request %" PRIu64 " is not known",
                        half.number);
        } else if (half.kind != TF_EVENT_TEST) {
            post = post ? post : open.at;
            complete_request(ends, post, &half);
            *post = open.at[--open.count];
        }
    }
    abandon_requests(ends, &open);
    free(open.at);
}

static void match_messages(struct tf_ends *ends, const struct tf_partners *partners)
{
    struct tf_archive *archive = ends->archive;
    for (;;) {
        const struct tf_end *send = tf_sorter_peek(ends->sends);
        const struct tf_end *receive = tf_sorter_peek(ends->receives);
        if (!send && !receive)
            return;
        int order = !send ? 1 : !receive ? -1 : by_channel(send, receive);
        const struct tf_end *lone = order < 0 ? send : receive;
        if (order != 0)
            TF_FAULT_AT(archive, UNMATCHED, order < 0 ? lone->first : lone->last,
                        "the %s %s (%s, tag %u, %" PRIu64 " bytes) has no %s",
                        order < 0 ? "send to" : "receive from",
                        tf_archive_who(archive, lone->peer).text,
                        tf_comm_name(archive, lone->comm).text, lone->tag, lone->bytes,
                        order < 0 ? "receive" : "send");
        else if (partners->message)
            partners->message(partners->self, send, receive);
        if (order <= 0)
            tf_sorter_pop(ends->sends);
        if (order >= 0)
            tf_sorter_pop(ends->receives);
        tf_progress_add(order ? 1 : 2);
    }
}

static struct tf_sorter *number_members(struct tf_ends *ends)
{
    struct tf_sorter *instances = new_sorter(by_instance_member);
    struct tf_end previous = {.comm = TF_NONE};
    for (struct tf_end end; take(ends->members, &end); previous = end) {
        bool same =
            end.comm == previous.comm && end.self == previous.self && role(&end) == role(&previous);
        end.number = same ? previous.number + 1 : 1;
        end.tag = tf_comm_is_self(ends->archive, end.comm) ? end.self : 0;
        tf_sorter_add(instances, &end);
    }
    return instances;
}

/* The first member of the communicator that has no part among `parts`. */
static struct tf_phrase absentee(const struct tf_archive *archive, const struct tf_end *parts,
                                 size_t count)
{
    struct tf_map present = {0};
    uint32_t absent = TF_NONE;
    for (size_t i = 0; i < count; i++)
        tf_map_put(&present, parts[i].self, 0);
    for (unsigned side = 0; side < 2; side++) {
        uint32_t index = archive->comms.at[parts->comm].groups[side];
        for (uint32_t i = 0; index != TF_NONE && i < archive->groups.at[index].size; i++) {
            uint32_t member = archive->groups.at[index].members[i];
            if (member < absent && tf_map_get(&present, member) == TF_NONE)
                absent = member;
        }
    }
    tf_map_free(&present);
    return absent == TF_NONE ? tf_phrase("a member") : tf_archive_who(archive, absent);
}

static void match_instance(struct tf_archive *archive, const struct tf_end *parts, size_t count,
                           const struct tf_partners *partners)
{
    uint32_t size = tf_comm_size(archive, parts->comm);
    size_t members = count;
    while (members > 0 && parts[members - 1].kind == TF_EVENT_FORK)
        members--;
    if (role(parts) == 0) {
        if (count != size)
            TF_FAULT_AT(archive, COLLECTIVE, parts->first,
                        "collective %" PRIu64 " on %s has %zu of %u members; %s is missing",
                        parts->number, tf_comm_name(archive, parts->comm).text, count, size,
                        absentee(archive, parts, count).text);
        else if (partners->collective)
            partners->collective(partners->self, parts, count);
    } else if (members != size) {
        TF_FAULT_AT(archive, TEAM, parts->first,
                    "team %" PRIu64 " of %s has %zu of %u members; %s is missing", parts->number,
                    tf_comm_name(archive, parts->comm).text, members, size,
                    absentee(archive, parts, members).text);
    } else if (count != members + 1) {
        TF_FAULT_AT(archive, TEAM, parts->first, "team %" PRIu64 " of %s has %zu forks",
                    parts->number, tf_comm_name(archive, parts->comm).text, count - members);
    } else if (partners->team) {
        partners->team(partners->self, parts, count);
    }
}

static void match_members(struct tf_ends *ends, const struct tf_partners *partners)
{
    struct tf_sorter *instances = number_members(ends);
    end_list parts = {0};
    for (struct tf_end end; take(instances, &end);) {
        *TF_APPEND(parts) = end;
        const struct tf_end *next = tf_sorter_peek(instances);
        if (next && by_instance(&end, next) == 0)
            continue;
        match_instance(ends->archive, parts.at, parts.count, partners);
        tf_progress_add(parts.count);
        parts.count = 0;
    }
    free(parts.at);
    tf_sorter_free(instances);
}

/* A thread may take a nestable lock again while it holds it, under the same number or the next. */
static void match_locks(struct tf_ends *ends, const struct tf_partners *partners)
{
    struct tf_archive *archive = ends->archive;
    end_list held = {0};
    struct tf_end latest = {.self = TF_NONE}; /* of this lock's holdings, the last to end */
    for (struct tf_end half; take(ends->locks, &half); tf_progress_add(1)) {
        if (half.kind == TF_EVENT_LOCK) {
            const struct tf_end *other = held.count ? &held.at[held.count - 1] : &latest;
            if (by_lock(other, &half) == 0 && other->first.location != half.first.location &&
                (held.count || other->last.time > half.first.time))
                TF_FAULT_AT(archive, LOCK_TIME, half.first,
                            "acquires lock %u before %s releases it", half.tag,
                            tf_archive_who(archive, other->first.location).text);
            *TF_APPEND(held) = half;
        } else if (held.count == 0) {
            TF_FAULT_AT(archive, LOCK, half.last,
                        "releases lock %u (acquisition %" PRIu64 ") without holding it", half.tag,
                        half.number);
        } else {
            struct tf_end *whole = &held.at[--held.count];
            whole->last = half.last;
            if (by_lock(&latest, whole) != 0 || whole->last.time >= latest.last.time)
                latest = *whole;
            if (partners->lock)
                partners->lock(partners->self, whole);
        }
        const struct tf_end *next = tf_sorter_peek(ends->locks);
        if (next && by_lock(next, &half) == 0 && next->number == half.number)
            continue;
        TF_EACH (lock, held)
            TF_FAULT_AT(archive, LOCK, lock->first, "acquires lock %u and never releases it",
                        lock->tag);
        held.count = 0;
    }
    free(held.at);
}

void tf_ends_match(struct tf_ends *ends, const struct tf_partners *partners)
{
    tf_progress_start("pairing", ends->count);
    match_requests(ends);
    tf_sorter_free(ends->requests);
    match_messages(ends, partners);
    tf_sorter_free(ends->sends);
    tf_sorter_free(ends->receives);
    match_members(ends, partners);
    tf_sorter_free(ends->members);
    match_locks(ends, partners);
    tf_sorter_free(ends->locks);
    tf_progress_clear();
}
