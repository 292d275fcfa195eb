#include "read/archive/matcher.h"

#include <stdlib.h>
#include <sys/param.h>

#include "read/archive/sort_match.h"
#include "settings/text.h"

/* A thread that does no more than this between two polls is waiting. */
#define POLL_GAP_NS 20000U

/* An open fork, team or blocking collective on the location being read. */
struct open_construct {
    struct tf_participant participant;
    bool has_team; /* a fork whose team has begun */
};

struct tf_matcher {
    struct tf_sort_match sorted;
    TF_ARRAY(struct open_construct) teams;
    TF_ARRAY(struct tf_event_ref) collectives;
    TF_ARRAY(struct tf_participant) in_call; /* they wait for the end of their MPI call */
    bool *polls;                             /* by region */
    uint64_t polls_from, polls_to, poll_gap; /* the latest run of those that found nothing */
};

struct tf_matcher *tf_matcher_new(struct tf_archive *archive)
{
    struct tf_matcher *matcher = tf_allocate(1, sizeof *matcher);
    tf_sort_match_init(&matcher->sorted, archive);
    matcher->polls = tf_allocate(archive->regions.count, sizeof *matcher->polls);
    TF_EACH (region, archive->regions)
        matcher->polls[region - archive->regions.at] = tf_is_poll(region->name);
    matcher->poll_gap = tf_archive_ticks(archive, POLL_GAP_NS);
    return matcher;
}

bool tf_is_poll(const char *name)
{
    return tf_starts_with(name, "MPI_Test") ||
           (tf_starts_with(name, "MPI_") && strcasestr(name, "probe"));
}

static bool follows_polls(const struct tf_matcher *matcher, uint64_t start)
{
    return matcher->polls_to && start <= matcher->polls_to + matcher->poll_gap;
}

static void add(struct tf_matcher *matcher, struct tf_participant *participant)
{
    const struct tf_archive *archive = matcher->sorted.archive;
    uint32_t region = participant->last.region;
    participant->left = participant->last.time;
    participant->polled = follows_polls(matcher, participant->entered)
                              ? MIN(matcher->polls_from, participant->entered)
                              : participant->entered;
    if (region != TF_NONE && archive->regions.at[region].paradigm == OTF2_PARADIGM_MPI)
        *TF_APPEND(matcher->in_call) = *participant;
    else
        tf_sort_match_add(&matcher->sorted, participant);
}

static void pass_on(struct tf_matcher *matcher, uint64_t left)
{
    TF_EACH (participant, matcher->in_call) {
        participant->left = MAX(participant->left, left);
        tf_sort_match_add(&matcher->sorted, participant);
    }
    matcher->in_call.count = matcher->polls_to = 0;
}

static void leave(struct tf_matcher *matcher, const struct tf_event *event)
{
    const struct tf_open_call *call = &event->calls[event->depth - 1];
    if (matcher->in_call.count) {
        if (matcher->in_call.at->last.call == call->position)
            pass_on(matcher, event->time);
    } else if (matcher->polls[event->ref]) {
        if (!follows_polls(matcher, call->start))
            matcher->polls_from = call->start;
        matcher->polls_to = event->time;
    }
}

static struct tf_participant describe(const struct tf_archive *archive,
                                      const struct tf_event *event)
{
    struct tf_event_ref ref = {event->time, event->position, 0, event->location, TF_NONE};
    struct tf_participant participant = {.posted = event->time,
                                         .entered = event->time,
                                         .number = event->number,
                                         .comm = TF_NONE,
                                         .self = archive->locations.at[event->location].endpoint,
                                         .peer = TF_NONE,
                                         .kind = (uint8_t)event->kind};
    if (event->depth) {
        const struct tf_open_call *call = &event->calls[event->depth - 1];
        ref.call = call->position;
        ref.region = call->region;
        if (archive->regions.at[call->region].paradigm == OTF2_PARADIGM_MPI) {
            participant.entered = call->start;
            /* A blocking receive is recorded when it ends, but was posted when its call began. */
            if (event->kind == TF_EVENT_RECEIVE)
                participant.posted = event->previous_time;
        }
    }
    participant.first = participant.last = ref;
    return participant;
}

/* Leaves participant->comm undefined if the location is not in the event's communicator. */
static bool join_comm(struct tf_archive *archive, struct tf_participant *participant,
                      const struct tf_event *event)
{
    if (!tf_comm_has(archive, event->ref, participant->self)) {
        TF_FAULT_AT(archive, RANK, participant->last, "uses %s without being a member",
                    tf_comm_name(archive, event->ref).text);
        return false;
    }
    participant->comm = event->ref;
    return true;
}

static void find_peer(struct tf_archive *archive, struct tf_participant *participant, uint32_t rank)
{
    participant->peer = tf_comm_peer(archive, participant->comm, participant->self, rank);
    if (participant->peer == TF_NONE) {
        TF_FAULT_AT(archive, RANK, participant->last, "%s has no rank %d",
                    tf_comm_name(archive, participant->comm).text, (int)rank);
        participant->comm = TF_NONE;
    }
}

static void address_message(struct tf_archive *archive, struct tf_participant *participant,
                            const struct tf_event *event)
{
    participant->tag = event->tag;
    participant->bytes = event->bytes;
    if (join_comm(archive, participant, event))
        find_peer(archive, participant, event->peer);
}

static bool has_root(OTF2_CollectiveOp operation)
{
    return operation == OTF2_COLLECTIVE_OP_BCAST || operation == OTF2_COLLECTIVE_OP_REDUCE ||
           operation == OTF2_COLLECTIVE_OP_GATHER || operation == OTF2_COLLECTIVE_OP_GATHERV ||
           operation == OTF2_COLLECTIVE_OP_SCATTER || operation == OTF2_COLLECTIVE_OP_SCATTERV;
}

static void address_collective(struct tf_archive *archive, struct tf_participant *participant,
                               const struct tf_event *event)
{
    participant->operation = event->operation;
    participant->bytes = event->bytes;
    participant->receives = event->received > 0;
    if (!join_comm(archive, participant, event) || !has_root(event->operation))
        return;
    bool inter = archive->comms.at[participant->comm].groups[1] != TF_NONE;
    if (inter && event->peer == OTF2_COLLECTIVE_ROOT_SELF)
        participant->peer = participant->self;
    else if (!inter || event->peer != OTF2_COLLECTIVE_ROOT_THIS_GROUP)
        find_peer(archive, participant, event->peer);
}

static void end_collective(struct tf_matcher *matcher, struct tf_participant *participant,
                           const struct tf_event *event)
{
    struct tf_archive *archive = matcher->sorted.archive;
    if (matcher->collectives.count == 0) {
        TF_FAULT_AT(archive, COLLECTIVE, participant->last, "a collective ends that has not begun");
        return;
    }
    participant->first = matcher->collectives.at[--matcher->collectives.count];
    participant->posted = participant->first.time;
    address_collective(archive, participant, event);
    add(matcher, participant);
}

static struct open_construct *innermost(struct tf_matcher *matcher, enum tf_event_kind kind)
{
    struct open_construct *top =
        matcher->teams.count ? &matcher->teams.at[matcher->teams.count - 1] : NULL;
    return top && top->participant.kind == kind ? top : NULL;
}

static void begin_team(struct tf_matcher *matcher, struct tf_participant *participant,
                       const struct tf_event *event)
{
    struct tf_archive *archive = matcher->sorted.archive;
    struct open_construct *fork = innermost(matcher, TF_EVENT_FORK);
    participant->self = event->location;
    participant->tag = event->ref;
    join_comm(archive, participant, event);
    if (fork && !fork->has_team) {
        fork->has_team = true;
        fork->participant.self = participant->self;
        fork->participant.comm = participant->comm;
    }
    TF_APPEND(matcher->teams)->participant = *participant;
}

static void close_construct(struct tf_matcher *matcher, const struct tf_participant *participant,
                            const struct tf_event *event)
{
    struct tf_archive *archive = matcher->sorted.archive;
    bool join = event->kind == TF_EVENT_JOIN;
    struct open_construct *open = innermost(matcher, join ? TF_EVENT_FORK : TF_EVENT_TEAM_BEGIN);
    if (!open || (!join && open->participant.tag != event->ref)) {
        TF_FAULT_AT(archive, TEAM, participant->last, "%s",
                    join ? "a join without a fork, or before its team has ended"
                         : "a team ends that is not the innermost to have begun");
        return;
    }
    if (join && !open->has_team)
        TF_FAULT_AT(archive, TEAM, participant->last,
                    "there is no team between a fork and its join");
    open->participant.last = participant->last;
    tf_sort_match_add(&matcher->sorted, &open->participant);
    matcher->teams.count--;
}

void tf_matcher_add(struct tf_matcher *matcher, const struct tf_event *event)
{
    struct tf_archive *archive = matcher->sorted.archive;
    if (event->kind == TF_EVENT_LEAVE)
        leave(matcher, event);
    if (event->kind < TF_EVENT_SEND)
        return;
    struct tf_participant participant = describe(archive, event);
    switch (event->kind) {
    case TF_EVENT_SEND:
    case TF_EVENT_SEND_POST:
    case TF_EVENT_RECEIVE:
    case TF_EVENT_RECEIVE_DONE:
        address_message(archive, &participant, event);
        break;
    case TF_EVENT_COLLECTIVE_DONE:
        address_collective(archive, &participant, event);
        break;
    case TF_EVENT_LOCK:
    case TF_EVENT_UNLOCK:
        participant.operation = event->operation;
        participant.tag = event->tag;
        break;
    case TF_EVENT_COLLECTIVE_BEGIN:
        *TF_APPEND(matcher->collectives) = participant.first;
        return;
    case TF_EVENT_COLLECTIVE_END:
        end_collective(matcher, &participant, event);
        return;
    case TF_EVENT_FORK:
        participant.bytes = event->number;
        TF_APPEND(matcher->teams)->participant = participant;
        return;
    case TF_EVENT_TEAM_BEGIN:
        begin_team(matcher, &participant, event);
        return;
    case TF_EVENT_JOIN:
    case TF_EVENT_TEAM_END:
        close_construct(matcher, &participant, event);
        return;
    default:
        break;
    }
    add(matcher, &participant);
}

void tf_matcher_end_location(struct tf_matcher *matcher)
{
    struct tf_archive *archive = matcher->sorted.archive;
    pass_on(matcher, 0);
    TF_EACH (begin, matcher->collectives)
        TF_FAULT_AT(archive, COLLECTIVE, *begin, "a collective begins and never ends");
    TF_EACH (open, matcher->teams)
        TF_FAULT_AT(archive, TEAM, open->participant.first, "%s",
                    open->participant.kind == TF_EVENT_FORK ? "a fork is never joined"
                                                            : "a team begins and never ends");
    matcher->collectives.count = matcher->teams.count = 0;
}

void tf_matcher_finish(struct tf_matcher *matcher, const struct tf_match_visitor *visitor)
{
    tf_sort_match_finish(&matcher->sorted, visitor);
    free(matcher->in_call.at);
    free(matcher->polls);
    free(matcher->teams.at);
    free(matcher->collectives.at);
    free(matcher);
}
