#include "analysis/hangs/matching.h"

#include <stdlib.h>
#include <string.h>

#include "image/mpi.h"

static bool is_present(const struct tf_standstill *job, uint32_t rank)
{
    return rank < job->count && tf_waiting_of(job->waiting, rank)->is_known;
}

static void list_needs(struct tf_standstill *job, uint32_t rank)
{
    struct tf_still_rank *own = &job->ranks[rank];
    const struct tf_waiting_rank *waiting = tf_waiting_of(job->waiting, rank);
    TF_EACH (call, waiting->calls) {
        if (call->until == TF_UNTIL_FINALIZED)
            *TF_APPEND(own->needs) = (struct tf_need_of_call){call, NULL, false, TF_NONE};
        TF_EACH (operation, call->operations) {
            *TF_APPEND(own->needs) = (struct tf_need_of_call){call, operation, false, TF_NONE};
            if (operation->kind == TF_OPERATION_SEND)
                *TF_APPEND(job->ranks[operation->peer].strays) = (struct tf_stray){
                    {rank, operation->comm, operation->tag, 1, false}, operation->peer, NULL};
        }
    }
    TF_EACH (sent, waiting->unreceived)
        if (is_present(job, sent->sender))
            *TF_APPEND(own->strays) = (struct tf_stray){*sent, rank, NULL};
}

static int by_envelope(const void *left, const void *right)
{
    const struct tf_stray *a = left, *b = right;
    TF_ORDER_BY(a->sent.sender, b->sent.sender);
    TF_ORDER_BY(a->sent.comm, b->sent.comm);
    TF_ORDER_BY(a->sent.tag, b->sent.tag);
    return 0;
}

static void merge_strays(struct tf_still_rank *rank)
{
    tf_sort(rank->strays.at, rank->strays.count, sizeof *rank->strays.at, by_envelope);
    size_t count = 0;
    TF_EACH (stray, rank->strays) {
        struct tf_stray *last = count ? &rank->strays.at[count - 1] : NULL;
        if (last && by_envelope(last, stray) == 0) {
            last->sent.count += stray->sent.count;
            last->sent.is_first |= stray->sent.is_first;
        } else {
            rank->strays.at[count++] = *stray;
        }
    }
    rank->strays.count = count;
}

static struct tf_stray *find_stray(const struct tf_still_rank *receiver, uint32_t sender,
                                   uint32_t comm, uint32_t tag)
{
    struct tf_stray key = {.sent = {sender, comm, tag, 0, false}};
    struct tf_stray *stray =
        receiver->strays.count
            ? bsearch(&key, receiver->strays.at, receiver->strays.count, sizeof key, by_envelope)
            : NULL;
    return stray && stray->sent.count > 0 ? stray : NULL;
}

static bool is_wildcard(const struct tf_operation *receive)
{
    return receive->peer == TF_NONE || receive->tag == TF_NONE;
}

static bool take_message(struct tf_still_rank *rank, const struct tf_operation *receive)
{
    struct tf_stray *found = NULL;
    if (!is_wildcard(receive))
        found = find_stray(rank, receive->peer, receive->comm, receive->tag);
    for (size_t i = 0; is_wildcard(receive) && !found && i < rank->strays.count; i++) {
        const struct tf_sent *sent = &rank->strays.at[i].sent;
        if (sent->count > 0 && sent->comm == receive->comm &&
            (receive->peer == TF_NONE || receive->peer == sent->sender) &&
            (receive->tag == TF_NONE || receive->tag == sent->tag))
            found = &rank->strays.at[i];
    }
    if (found)
        found->sent.count--;
    return found;
}

/* The order in which they were posted is not known. This one leaves the fewest waiting. */
static void match_receives(struct tf_standstill *job, uint32_t rank)
{
    struct tf_still_rank *own = &job->ranks[rank];
    merge_strays(own);
    for (int wild = 0; wild < 2; wild++) {
        TF_EACH (need, own->needs)
            if (tf_is_receive(need->operation) && is_wildcard(need->operation) == wild)
                need->is_met = take_message(own, need->operation);
        TF_EACH (posted, tf_waiting_of(job->waiting, rank)->posted)
            if (tf_is_receive(posted) && is_wildcard(posted) == wild)
                take_message(own, posted);
    }
    size_t count = 0;
    TF_EACH (stray, own->strays)
        if (stray->sent.count > 0)
            own->strays.at[count++] = *stray;
    own->strays.count = count;
}

static void match_sends(struct tf_standstill *job, uint32_t rank)
{
    TF_EACH (need, job->ranks[rank].needs) {
        const struct tf_operation *send = need->operation;
        if (!tf_is_send(send))
            continue;
        const struct tf_still_rank *receiver = &job->ranks[send->peer];
        struct tf_stray *stray = find_stray(receiver, rank, send->comm, send->tag);
        if (stray)
            stray->call = need->call;
        need->is_met =
            !stray && is_present(job, send->peer) && !find_stray(receiver, rank, TF_NONE, TF_NONE);
    }
}

static bool is_same_meeting(const struct tf_operation *a, const struct tf_operation *b)
{
    return a && b ? a->kind == b->kind && a->comm == b->comm && a->number == b->number : a == b;
}

static bool blocks(const struct tf_standstill *job, uint32_t rank,
                   const struct tf_operation *collective)
{
    const struct tf_comm_counts *counts = tf_comm_counts_of(job->waiting, rank, collective->comm);
    return counts && counts->collectives < collective->number;
}

static bool differs(const struct tf_need_of_call *a, const struct tf_need_of_call *b)
{
    const struct tf_operation *x = a->operation, *y = b->operation;
    if (!x || !y)
        return false;
    /* On an intercommunicator, the root's own side does not name it. */
    return x->kind == TF_OPERATION_CONSTRUCTOR
               ? strcmp(a->call->name, b->call->name) != 0
               : x->which != y->which ||
                     (x->peer != y->peer && x->peer != TF_NONE && y->peer != TF_NONE);
}

static void join(struct tf_standstill *job, struct tf_map *meetings, uint32_t rank,
                 struct tf_need_of_call *need)
{
    const struct tf_operation *what = need->operation;
    uint64_t key = what ? tf_mpi_hash(tf_pair(what->comm, what->kind), what->number) : 0;
    while ((need->meeting = tf_map_get(meetings, key)) != TF_NONE &&
           !is_same_meeting(job->meetings.at[need->meeting].first->operation, what))
        key++;
    if (need->meeting == TF_NONE) {
        tf_map_put(meetings, key, need->meeting = (uint32_t)job->meetings.count);
        *TF_APPEND(job->meetings) = (struct tf_meeting){.first = need, .odd_operation = TF_NONE};
    }
    struct tf_meeting *meeting = &job->meetings.at[need->meeting];
    if (!differs(meeting->first, need)) {
        *TF_APPEND(meeting->waiting) = rank;
        return;
    }
    if (!meeting->odd.count)
        meeting->first_odd = need;
    *TF_APPEND(meeting->odd) = rank;
}

/* For a member that does not wait in it. If it has just left it, its checksum says as what. */
static void place_member(const struct tf_standstill *job, struct tf_meeting *meeting, uint32_t rank)
{
    const struct tf_operation *what = meeting->first->operation;
    const struct tf_comm_counts *counts =
        what ? tf_comm_counts_of(job->waiting, rank, what->comm) : NULL;
    bool constructs = what && what->kind == TF_OPERATION_CONSTRUCTOR;
    if (!counts || (constructs ? counts->children : counts->collectives) < what->number) {
        *TF_APPEND(meeting->absent) = rank;
        return;
    }
    uint32_t first = meeting->waiting.at[0];
    if (constructs || counts->collectives != what->number || !blocks(job, first, what))
        return;
    uint32_t which =
        counts->checksum - 31 * tf_comm_counts_of(job->waiting, first, what->comm)->checksum;
    if (which == what->which)
        return;
    if (!meeting->odd.count)
        meeting->odd_operation = which < TF_MPI_OP_N ? which : TF_NONE;
    *TF_APPEND(meeting->odd) = rank;
}

static void place_members(struct tf_standstill *job, uint32_t index, uint32_t *last_met)
{
    struct tf_meeting *meeting = &job->meetings.at[index];
    TF_EACH (rank, meeting->waiting)
        last_met[*rank] = index + 1;
    TF_EACH (rank, meeting->odd)
        last_met[*rank] = index + 1;
    const struct tf_operation *what = meeting->first->operation;
    const struct tf_waiting_comm *comm = what ? &job->waiting->comms.at[what->comm] : NULL;
    for (uint32_t i = 0; i < (comm ? comm->members.count : job->count); i++) {
        uint32_t rank = comm ? comm->members.at[i] : i;
        if (last_met[rank] != index + 1)
            place_member(job, meeting, rank);
    }
}

static void match_meetings(struct tf_standstill *job)
{
    struct tf_map meetings = {0};
    for (uint32_t rank = 0; rank < job->count; rank++)
        TF_EACH (need, job->ranks[rank].needs)
            if (!tf_is_send(need->operation) && !tf_is_receive(need->operation))
                join(job, &meetings, rank, need);
    tf_map_free(&meetings);
    uint32_t *last_met = tf_allocate(job->count, sizeof *last_met);
    for (uint32_t i = 0; i < job->meetings.count; i++)
        place_members(job, i, last_met);
    free(last_met);
    for (uint32_t rank = 0; rank < job->count; rank++)
        TF_EACH (need, job->ranks[rank].needs)
            if (need->meeting != TF_NONE)
                need->is_met = !job->meetings.at[need->meeting].absent.count &&
                               !job->meetings.at[need->meeting].odd.count;
}

void tf_match_open_operations(struct tf_standstill *job)
{
    for (uint32_t rank = 0; rank < job->count; rank++)
        list_needs(job, rank);
    for (uint32_t rank = 0; rank < job->count; rank++)
        match_receives(job, rank);
    for (uint32_t rank = 0; rank < job->count; rank++)
        match_sends(job, rank);
    match_meetings(job);
}
