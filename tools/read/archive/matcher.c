#include "read/archive/matcher.h"

#include <stdlib.h>

#include "read/archive/sort_match.h"

/* An open fork, team or blocking collective on the location being read. */
struct bracket {
    struct tf_end end;
    bool has_team; /* a fork whose team has begun */
};

struct tf_pairing {
    struct tf_ends ends;
    TF_ARRAY(struct bracket) teams;
    TF_ARRAY(struct tf_mark) collectives;
};

struct tf_pairing *tf_pairing_new(struct tf_archive *archive)
{
    struct tf_pairing *pairing = tf_allocate(1, sizeof *pairing);
    tf_ends_init(&pairing->ends, archive);
    return pairing;
}

static struct tf_end describe(const struct tf_archive *archive, const struct tf_event *event)
{
    struct tf_mark mark = {event->time, event->position, 0, event->location, TF_NONE};
    struct tf_end end = {.posted = event->time,
                         .entered = event->time,
                         .number = event->number,
                         .comm = TF_NONE,
                         .self = archive->locations.at[event->location].endpoint,
                         .peer = TF_NONE,
                         .kind = (uint8_t)event->kind};
    if (event->depth) {
        const struct tf_open_call *call = &event->calls[event->depth - 1];
        mark.call = call->position;
        mark.region = call->region;
        if (archive->regions.at[call->region].paradigm == OTF2_PARADIGM_MPI) {
            end.entered = call->start;
            /* A blocking receive is recorded when it ends, but was posted when its call began. */
            if (event->kind == TF_EVENT_RECEIVE)
                end.posted = event->previous_time;
        }
    }
    end.first = end.last = mark;
    return end;
}

/* Leaves end->comm undefined if the location is not in the event's communicator. */
static bool join_comm(struct tf_archive *archive, struct tf_end *end, const struct tf_event *event)
{
    if (!tf_comm_has(archive, event->ref, end->self)) {
        TF_FAULT_AT(archive, RANK, end->last, "uses %s without being a member",
                    tf_comm_name(archive, event->ref).text);
        return false;
    }
    end->comm = event->ref;
    return true;
}

static void find_peer(struct tf_archive *archive, struct tf_end *end, uint32_t rank)
{
    end->peer = tf_comm_peer(archive, end->comm, end->self, rank);
    if (end->peer == TF_NONE) {
        TF_FAULT_AT(archive, RANK, end->last, "%s has no rank %d",
                    tf_comm_name(archive, end->comm).text, (int)rank);
        end->comm = TF_NONE;
    }
}

static void address_message(struct tf_archive *archive, struct tf_end *end,
                            const struct tf_event *event)
{
    end->tag = event->tag;
    end->bytes = event->bytes;
    if (join_comm(archive, end, event))
        find_peer(archive, end, event->peer);
}

static bool has_root(OTF2_CollectiveOp operation)
{
    return operation == OTF2_COLLECTIVE_OP_BCAST || operation == OTF2_COLLECTIVE_OP_REDUCE ||
           operation == OTF2_COLLECTIVE_OP_GATHER || operation == OTF2_COLLECTIVE_OP_GATHERV ||
           operation == OTF2_COLLECTIVE_OP_SCATTER || operation == OTF2_COLLECTIVE_OP_SCATTERV;
}

static void address_collective(struct tf_archive *archive, struct tf_end *end,
                               const struct tf_event *event)
{
    end->operation = event->operation;
    end->bytes = event->bytes;
    end->receives = event->received > 0;
    if (!join_comm(archive, end, event) || !has_root(event->operation))
        return;
    bool inter = archive->comms.at[end->comm].groups[1] != TF_NONE;
    if (inter && event->peer == OTF2_COLLECTIVE_ROOT_SELF)
        end->peer = end->self;
    else if (!inter || event->peer != OTF2_COLLECTIVE_ROOT_THIS_GROUP)
        find_peer(archive, end, event->peer);
}

static void end_collective(struct tf_pairing *pairing, struct tf_end *end,
                           const struct tf_event *event)
{
    struct tf_archive *archive = pairing->ends.archive;
    if (pairing->collectives.count == 0) {
        TF_FAULT_AT(archive, COLLECTIVE, end->last, "a collective ends that has not begun");
        return;
    }
    end->first = pairing->collectives.at[--pairing->collectives.count];
    end->posted = end->first.time;
    address_collective(archive, end, event);
    tf_ends_add(&pairing->ends, end);
}

static struct bracket *innermost(struct tf_pairing *pairing, enum tf_event_kind kind)
{
    struct bracket *top =
        pairing->teams.count ? &pairing->teams.at[pairing->teams.count - 1] : NULL;
    return top && top->end.kind == kind ? top : NULL;
}

static void begin_team(struct tf_pairing *pairing, struct tf_end *end, const struct tf_event *event)
{
    struct tf_archive *archive = pairing->ends.archive;
    struct bracket *fork = innermost(pairing, TF_EVENT_FORK);
    end->self = event->location;
    end->tag = event->ref;
    join_comm(archive, end, event);
    if (fork && !fork->has_team) {
        fork->has_team = true;
        fork->end.self = end->self;
        fork->end.comm = end->comm;
    }
    TF_APPEND(pairing->teams)->end = *end;
}

static void close_bracket(struct tf_pairing *pairing, const struct tf_end *end,
                          const struct tf_event *event)
{
    struct tf_archive *archive = pairing->ends.archive;
    bool join = event->kind == TF_EVENT_JOIN;
    struct bracket *open = innermost(pairing, join ? TF_EVENT_FORK : TF_EVENT_TEAM_BEGIN);
    if (!open || (!join && open->end.tag != event->ref)) {
        TF_FAULT_AT(archive, TEAM, end->last, "%s",
                    join ? "a join without a fork, or before its team has ended"
                         : "a team ends that is not the innermost to have begun");
        return;
    }
    if (join && !open->has_team)
        TF_FAULT_AT(archive, TEAM, end->last, "there is no team between a fork and its join");
    open->end.last = end->last;
    tf_ends_add(&pairing->ends, &open->end);
    pairing->teams.count--;
}

void tf_pairing_add(struct tf_pairing *pairing, const struct tf_event *event)
{
    struct tf_archive *archive = pairing->ends.archive;
    if (event->kind < TF_EVENT_SEND)
        return;
    struct tf_end end = describe(archive, event);
    switch (event->kind) {
    case TF_EVENT_SEND:
    case TF_EVENT_SEND_POST:
    case TF_EVENT_RECEIVE:
    case TF_EVENT_RECEIVE_DONE:
        address_message(archive, &end, event);
        break;
    case TF_EVENT_COLLECTIVE_DONE:
        address_collective(archive, &end, event);
        break;
    case TF_EVENT_LOCK:
    case TF_EVENT_UNLOCK:
        end.operation = event->operation;
        end.tag = event->tag;
        break;
    case TF_EVENT_COLLECTIVE_BEGIN:
        *TF_APPEND(pairing->collectives) = end.first;
        return;
    case TF_EVENT_COLLECTIVE_END:
        end_collective(pairing, &end, event);
        return;
    case TF_EVENT_FORK:
        end.bytes = event->number;
        TF_APPEND(pairing->teams)->end = end;
        return;
    case TF_EVENT_TEAM_BEGIN:
        begin_team(pairing, &end, event);
        return;
    case TF_EVENT_JOIN:
    case TF_EVENT_TEAM_END:
        close_bracket(pairing, &end, event);
        return;
    default:
        break;
    }
    tf_ends_add(&pairing->ends, &end);
}

void tf_pairing_end_location(struct tf_pairing *pairing)
{
    struct tf_archive *archive = pairing->ends.archive;
    TF_EACH (begin, pairing->collectives)
        TF_FAULT_AT(archive, COLLECTIVE, *begin, "a collective begins and never ends");
    TF_EACH (open, pairing->teams)
        TF_FAULT_AT(archive, TEAM, open->end.first, "%s",
                    open->end.kind == TF_EVENT_FORK ? "a fork is never joined"
                                                    : "a team begins and never ends");
    pairing->collectives.count = pairing->teams.count = 0;
}

void tf_pairing_finish(struct tf_pairing *pairing, const struct tf_partners *partners)
{
    tf_ends_match(&pairing->ends, partners);
    free(pairing->teams.at);
    free(pairing->collectives.at);
    free(pairing);
}

/* Only what the MPI standard implies: with counts that vary, or across an intercommunicator, a
 * member may need nothing from the last to arrive. */
struct tf_dependence tf_collective_dependence(const struct tf_archive *archive,
                                              const struct tf_end *members, size_t count)
{
    struct tf_dependence dependence = {.only = TF_NONE};
    const struct tf_end *last = members, *last_sender = NULL, *root = NULL;
    if (archive->comms.at[members->comm].groups[1] != TF_NONE)
        return dependence;
    for (const struct tf_end *member = members; member < members + count; member++) {
        if (member->first.time > last->first.time)
            last = member;
        if (member->bytes && (!last_sender || member->first.time > last_sender->first.time))
            last_sender = member;
        if (member->self == member->peer)
            root = member;
    }
    switch (members->operation) {
    case OTF2_COLLECTIVE_OP_BARRIER:
        dependence.barrier = true;
        dependence.awaited = last;
        break;
    case OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_ALLGATHER:
    case OTF2_COLLECTIVE_OP_ALLTOALL:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
        dependence.awaited = last_sender;
        break;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        dependence.awaited = root;
        break;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        dependence.awaited = last_sender;
        dependence.only = members->peer;
        break;
    default:
        break;
    }
    return dependence;
}

const struct tf_end *tf_awaited(const struct tf_dependence *dependence, const struct tf_end *member)
{
    bool needs = (dependence->barrier || member->receives) &&
                 (dependence->only == TF_NONE || dependence->only == member->self);
    return needs && member != dependence->awaited ? dependence->awaited : NULL;
}
