#include "read/archive/sort_match.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/progress.h"
#include "read/archive/event.h"

typedef TF_ARRAY(struct tf_participant) participant_list;

static int by_posting(const struct tf_participant *a, const struct tf_participant *b)
{
    TF_ORDER_BY(a->posted, b->posted);
    TF_ORDER_BY(a->first.location, b->first.location);
    TF_ORDER_BY(a->first.position, b->first.position);
    return 0;
}

static int by_request(const void *left, const void *right)
{
    const struct tf_participant *a = left, *b = right;
    TF_ORDER_BY(a->self, b->self);
    TF_ORDER_BY(a->number, b->number);
    return by_posting(a, b);
}

static bool is_send(const struct tf_participant *participant)
{
    return participant->kind == TF_EVENT_SEND || participant->kind == TF_EVENT_SEND_POST;
}

static int by_channel(const struct tf_participant *a, const struct tf_participant *b)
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
static int role(const struct tf_participant *participant)
{
    return participant->kind == TF_EVENT_FORK ? 2 : participant->kind == TF_EVENT_TEAM_BEGIN;
}

static int by_member(const void *left, const void *right)
{
    const struct tf_participant *a = left, *b = right;
    TF_ORDER_BY(a->comm, b->comm);
    TF_ORDER_BY(a->self, b->self);
    TF_ORDER_BY(role(a), role(b));
    return by_posting(a, b);
}

/* `tag` tells apart the processes that share the definition of a self communicator. */
static int by_instance(const struct tf_participant *a, const struct tf_participant *b)
{
    TF_ORDER_BY(a->comm, b->comm);
    TF_ORDER_BY(a->tag, b->tag);
    TF_ORDER_BY(role(a) > 0, role(b) > 0);
    TF_ORDER_BY(a->number, b->number);
    return 0;
}

static int by_instance_member(const void *left, const void *right)
{
    const struct tf_participant *a = left, *b = right;
    int order = by_instance(a, b);
    TF_ORDER_BY(order, 0);
    TF_ORDER_BY(role(a), role(b));
    TF_ORDER_BY(a->self, b->self);
    return 0;
}

static int by_lock(const struct tf_participant *a, const struct tf_participant *b)
{
    TF_ORDER_BY(a->self, b->self);
    TF_ORDER_BY(a->operation, b->operation);
    TF_ORDER_BY(a->tag, b->tag);
    return 0;
}

static int by_acquisition(const void *left, const void *right)
{
    const struct tf_participant *a = left, *b = right;
    int order = by_lock(a, b);
    TF_ORDER_BY(order, 0);
    TF_ORDER_BY(a->number, b->number);
    return by_posting(a, b);
}

static struct tf_sorter *new_sorter(int (*compare)(const void *, const void *))
{
    return tf_sorter_new(sizeof(struct tf_participant), compare, TF_SORTER_MEMORY);
}

void tf_sort_match_init(struct tf_sort_match *sorted, struct tf_archive *archive)
{
    *sorted = (struct tf_sort_match){.archive = archive,
                                     .requests = new_sorter(by_request),
                                     .sends = new_sorter(by_message),
                                     .receives = new_sorter(by_message),
                                     .members = new_sorter(by_member),
                                     .locks = new_sorter(by_acquisition)};
}

/* A participant without a communicator has been counted as a fault already. */
static void add_whole(struct tf_sort_match *sorted, const struct tf_participant *participant)
{
    bool receive =
        participant->kind == TF_EVENT_RECEIVE || participant->kind == TF_EVENT_RECEIVE_DONE;
    if (participant->comm != TF_NONE)
        tf_sorter_add(is_send(participant) ? sorted->sends
                      : receive            ? sorted->receives
                                           : sorted->members,
                      participant);
}

void tf_sort_match_add(struct tf_sort_match *sorted, const struct tf_participant *participant)
{
    if (participant->kind >= TF_EVENT_SEND_POST && participant->kind <= TF_EVENT_CANCEL)
        tf_sorter_add(sorted->requests, participant);
    else if (participant->kind == TF_EVENT_LOCK || participant->kind == TF_EVENT_UNLOCK)
        tf_sorter_add(sorted->locks, participant);
    else
        add_whole(sorted, participant);
    sorted->count++;
}

static bool take(struct tf_sorter *sorter, struct tf_participant *participant)
{
    const struct tf_participant *next = tf_sorter_peek(sorter);
    if (!next)
        return false;
    *participant = *next;
    tf_sorter_pop(sorter);
    return true;
}

static bool is_post(const struct tf_participant *participant)
{
    return participant->kind == TF_EVENT_SEND_POST || participant->kind == TF_EVENT_RECEIVE_POST ||
           participant->kind == TF_EVENT_COLLECTIVE_POST;
}

static void abandon_requests(struct tf_sort_match *sorted, participant_list *open)
{
    TF_EACH (post, *open) {
        TF_FAULT_AT(sorted->archive, REQUEST, post->first, "request %" PRIu64 " is never completed",
                    post->number);
        /* The message is on its way all the same, and takes its place in the channel. */
        if (post->kind == TF_EVENT_SEND_POST) {
            post->last.position = 0;
            add_whole(sorted, post);
        }
    }
    open->count = 0;
}

static void complete_request(struct tf_sort_match *sorted, const struct tf_participant *post,
                             const struct tf_participant *done)
{
    if (done->kind == TF_EVENT_CANCEL)
        return;
    /* Each kind of completion follows its kind of post in the enumeration. */
    if (done->kind != post->kind + 1) {
        TF_FAULT_AT(sorted->archive, REQUEST, done->last,
                    "request %" PRIu64 " is completed as another kind than it was posted",
                    done->number);
        return;
    }
    struct tf_participant whole = post->kind == TF_EVENT_SEND_POST ? *post : *done;
    whole.first = post->first;
    whole.posted = post->posted;
    whole.last = done->last;
    whole.entered = done->entered;
    whole.left = done->left;
    whole.polled = done->polled;
    add_whole(sorted, &whole);
}

/* A request may be completed by another thread than posted it. Some tools number requests per
 * thread, so one id can be open on several; a completion prefers its own thread's. */
static void match_requests(struct tf_sort_match *sorted)
{
    participant_list open = {0};
    for (struct tf_participant half; take(sorted->requests, &half);) {
        if (open.count && (open.at[0].self != half.self || open.at[0].number != half.number))
            abandon_requests(sorted, &open);
        struct tf_participant *post = NULL;
        TF_EACH (candidate, open)
            if (candidate->first.location == half.first.location)
                post = candidate;
        if (is_post(&half)) {
            if (post)
                abandon_requests(sorted, &(participant_list){post, 1, 1});
            *(post ? post : TF_APPEND(open)) = half;
            continue;
        }
        tf_progress_add(1);
        if (open.count == 0 && half.kind == TF_EVENT_TEST) {
            /* Score-P records the tests of a persistent request that has not been started. */
            TF_FAULT_AT(sorted->archive, INACTIVE_REQUEST, half.last,
                        "request %" PRIu64 " is not known", half.number);
        } else if (open.count == 0) {
            TF_FAULT_AT(sorted->archive, REQUEST, half.last, "request %" PRIu64 " is not known",
                        half.number);
        } else if (half.kind != TF_EVENT_TEST) {
            post = post ? post : open.at;
            complete_request(sorted, post, &half);
            *post = open.at[--open.count];
        }
    }
    abandon_requests(sorted, &open);
    free(open.at);
}

static void match_messages(struct tf_sort_match *sorted, const struct tf_match_visitor *visitor)
{
    struct tf_archive *archive = sorted->archive;
    for (;;) {
        const struct tf_participant *send = tf_sorter_peek(sorted->sends);
        const struct tf_participant *receive = tf_sorter_peek(sorted->receives);
        if (!send && !receive)
            return;
        int order = !send ? 1 : !receive ? -1 : by_channel(send, receive);
        const struct tf_participant *lone = order < 0 ? send : receive;
        if (order != 0)
            TF_FAULT_AT(archive, UNMATCHED, order < 0 ? lone->first : lone->last,
                        "the %s %s (%s, tag %u, %" PRIu64 " bytes) has no %s",
                        order < 0 ? "send to" : "receive from",
                        tf_archive_who(archive, lone->peer).text,
                        tf_comm_name(archive, lone->comm).text, lone->tag, lone->bytes,
                        order < 0 ? "receive" : "send");
        else if (visitor->message)
            visitor->message(visitor->self, send, receive);
        if (order <= 0)
            tf_sorter_pop(sorted->sends);
        if (order >= 0)
            tf_sorter_pop(sorted->receives);
        tf_progress_add(order ? 1 : 2);
    }
}

static struct tf_sorter *number_members(struct tf_sort_match *sorted)
{
    struct tf_sorter *instances = new_sorter(by_instance_member);
    struct tf_participant previous = {.comm = TF_NONE};
    for (struct tf_participant participant; take(sorted->members, &participant);
         previous = participant) {
        bool same = participant.comm == previous.comm && participant.self == previous.self &&
                    role(&participant) == role(&previous);
        participant.number = same ? previous.number + 1 : 1;
        participant.tag = tf_comm_is_self(sorted->archive, participant.comm) ? participant.self : 0;
        tf_sorter_add(instances, &participant);
    }
    return instances;
}

/* The first member of the communicator that is not among `members`. */
static struct tf_phrase missing_member(const struct tf_archive *archive,
                                       const struct tf_participant *members, size_t count)
{
    struct tf_map present = {0};
    uint32_t absent = TF_NONE;
    for (size_t i = 0; i < count; i++)
        tf_map_put(&present, members[i].self, 0);
    for (unsigned side = 0; side < 2; side++) {
        uint32_t index = archive->comms.at[members->comm].groups[side];
        for (uint32_t i = 0; index != TF_NONE && i < archive->groups.at[index].size; i++) {
            uint32_t member = archive->groups.at[index].members[i];
            if (member < absent && tf_map_get(&present, member) == TF_NONE)
                absent = member;
        }
    }
    tf_map_free(&present);
    return absent == TF_NONE ? tf_phrase("a member") : tf_archive_who(archive, absent);
}

static void match_instance(struct tf_archive *archive, const struct tf_participant *members,
                           size_t count, const struct tf_match_visitor *visitor)
{
    uint32_t size = tf_comm_size(archive, members->comm);
    size_t in_team = count;
    while (in_team > 0 && members[in_team - 1].kind == TF_EVENT_FORK)
        in_team--;
    if (role(members) == 0) {
        if (count != size)
            TF_FAULT_AT(archive, COLLECTIVE, members->first,
                        "collective %" PRIu64 " on %s has %zu of %u members; %s is missing",
                        members->number, tf_comm_name(archive, members->comm).text, count, size,
                        missing_member(archive, members, count).text);
        else if (visitor->collective)
            visitor->collective(visitor->self, members, count);
    } else if (in_team != size) {
        TF_FAULT_AT(archive, TEAM, members->first,
                    "team %" PRIu64 " of %s has %zu of %u members; %s is missing", members->number,
                    tf_comm_name(archive, members->comm).text, in_team, size,
                    missing_member(archive, members, in_team).text);
    } else if (count != in_team + 1) {
        TF_FAULT_AT(archive, TEAM, members->first, "team %" PRIu64 " of %s has %zu forks",
                    members->number, tf_comm_name(archive, members->comm).text, count - in_team);
    } else if (visitor->team) {
        visitor->team(visitor->self, members, count);
    }
}

static void match_members(struct tf_sort_match *sorted, const struct tf_match_visitor *visitor)
{
    struct tf_sorter *instances = number_members(sorted);
    participant_list members = {0};
    for (struct tf_participant participant; take(instances, &participant);) {
        *TF_APPEND(members) = participant;
        const struct tf_participant *next = tf_sorter_peek(instances);
        if (next && by_instance(&participant, next) == 0)
            continue;
        match_instance(sorted->archive, members.at, members.count, visitor);
        tf_progress_add(members.count);
        members.count = 0;
    }
    free(members.at);
    tf_sorter_free(instances);
}

/* A thread may take a nestable lock again while it holds it, under the same number or the next. */
static void match_locks(struct tf_sort_match *sorted, const struct tf_match_visitor *visitor)
{
    struct tf_archive *archive = sorted->archive;
    participant_list held = {0};
    struct tf_participant latest = {.self = TF_NONE}; /* of this lock's holdings, the last to end */
    for (struct tf_participant half; take(sorted->locks, &half); tf_progress_add(1)) {
        if (half.kind == TF_EVENT_LOCK) {
            const struct tf_participant *other = held.count ? &held.at[held.count - 1] : &latest;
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
            struct tf_participant *whole = &held.at[--held.count];
            whole->last = half.last;
            if (by_lock(&latest, whole) != 0 || whole->last.time >= latest.last.time)
                latest = *whole;
            if (visitor->lock)
                visitor->lock(visitor->self, whole);
        }
        const struct tf_participant *next = tf_sorter_peek(sorted->locks);
        if (next && by_lock(next, &half) == 0 && next->number == half.number)
            continue;
        TF_EACH (lock, held)
            TF_FAULT_AT(archive, LOCK, lock->first, "acquires lock %u and never releases it",
                        lock->tag);
        held.count = 0;
    }
    free(held.at);
}

void tf_sort_match_finish(struct tf_sort_match *sorted, const struct tf_match_visitor *visitor)
{
    tf_progress_start("pairing", sorted->count);
    match_requests(sorted);
    tf_sorter_free(sorted->requests);
    match_messages(sorted, visitor);
    tf_sorter_free(sorted->sends);
    tf_sorter_free(sorted->receives);
    match_members(sorted, visitor);
    tf_sorter_free(sorted->members);
    match_locks(sorted, visitor);
    tf_sorter_free(sorted->locks);
    tf_progress_end();
}
