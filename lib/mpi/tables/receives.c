/* A receive stays in its queue (queues.h) until its number is final, and that is worked out only
 * when it or a later one is complete. MPI gives a message to the oldest receive that fits. So all
 * older ones in the four queues that fit a message have matched already, and are numbered first.
 *
 * Only a head is ever numbered. One that has an older head in another of its four queues waits for
 * that queue, at most once for each. One that is undecided, as a wildcard or because it is being
 * cancelled, stays until MPI has told what became of it. */
#include "mpi/tables/receives.h"

#include "mpi/tables/contention.h"
#include "mpi/tables/queues.h"
#include "mpi/tables/suspects.h"

/* How far a chain of queues that wait for each other is followed, to ask about its end again. */
#define MAX_HOPS 8U
#define COMPLETION_SLOTS 1024U

struct tf_mpi_receives tf_mpi_receives;

/* Heads that may be able to leave their queues, and complete receives for the next drain. */
static struct tf_mpi_request *first_scheduled, *last_scheduled;
static tf_ref first_to_finish, *end_to_finish = &first_to_finish;

/* By a hash of the envelope: the latest completion among deferred receives that have numbers. */
static uint64_t latest_completions[COMPLETION_SLOTS];

/* A deferred receive has ended without a message. Older ones were numbered for its sake, and so one
 * with a final number may not have matched. The same goes for threads that post at the same time.
 */
static bool has_numbered_early;

static bool is_wildcard(const struct tf_mpi_request *request)
{
    return request->peer == MPI_ANY_SOURCE || request->tag == MPI_ANY_TAG;
}

static bool is_undecided(const struct tf_mpi_request *request)
{
    return !(request->flags & TF_MPI_CANCELLED) &&
           (is_wildcard(request) || (request->flags & TF_MPI_CANCELLING));
}

/* The head of a queue of wildcards that fits this envelope and is from before `order`, or null. */
static struct tf_mpi_request *find_wildcard(const struct tf_mpi_comm *comm, int peer, int tag,
                                            uint64_t order)
{
    for (unsigned any = 1; any < 4; any++) {
        struct tf_mpi_request *head = tf_mpi_queue_head(comm, any & 1 ? MPI_ANY_SOURCE : peer,
                                                        any & 2 ? MPI_ANY_TAG : tag, false);
        if (head && head->link.order < order)
            return head;
    }
    return NULL;
}

/* An older head that has to leave its queue before this one can be numbered, or null. */
static struct tf_mpi_request *find_blocker(const struct tf_mpi_request *head)
{
    struct tf_mpi_request *exact = tf_mpi_queue_head(head->comm, head->peer, head->tag, false);
    return exact && exact->link.order < head->link.order
               ? exact
               : find_wildcard(head->comm, head->peer, head->tag, head->link.order);
}

static uint64_t *latest_completion(const struct tf_mpi_request *request)
{
    uint64_t envelope = (uint64_t)request->world_rank << 32 | (uint32_t)request->tag;
    return &latest_completions[tf_scramble(envelope + request->comm->id) % COMPLETION_SLOTS];
}

/* Whether another thread has completed a deferred receive since the time that this one would count
 * from: the start of its call, or the end if it blocks. */
static bool would_seem_earlier(const struct tf_mpi_call *call, const struct tf_mpi_request *draft)
{
    if (TF_LIKELY(!tf_mpi.threaded) || !call->state)
        return false;
    const struct tf_thread *thread = &call->state->stored;
    return (draft->flags & TF_ENDPOINT_REQUEST ? thread->top->start : thread->now) <=
           *latest_completion(draft);
}

/* A deferred receive may be shown without its post, and then counts from its completion. So until
 * then, later ones of its envelope are deferred too, even if it has its number. So are those behind
 * one that is being cancelled: the band that they would get now is not that of their sends. */
static bool must_defer(const struct tf_mpi_comm *comm, int peer, int tag)
{
    if (TF_LIKELY(!tf_mpi_receives.unsettled))
        return false;
    const struct tf_mpi_request *exact = tf_mpi_queue_head(comm, peer, tag, false);
    return (exact && (exact->link.unsettles || tf_mpi_older(exact)->link.unsettles)) ||
           find_wildcard(comm, peer, tag, UINT64_MAX) || tf_mpi_queue_head(comm, peer, tag, true);
}

bool tf_mpi_must_queue(const struct tf_mpi_call *call, const struct tf_mpi_request *draft)
{
    return would_seem_earlier(call, draft) ||
           (tf_mpi_receives.unsettled &&
            (tf_mpi_queue_head(draft->comm, draft->peer, draft->tag, false) ||
             must_defer(draft->comm, draft->peer, draft->tag)));
}

static void unsettle(struct tf_mpi_request *request)
{
    tf_mpi_receives.unsettled += !request->link.unsettles;
    request->link.unsettles = true;
}

static void schedule(struct tf_mpi_request *head)
{
    head->link.pending = true;
    head->link.left = 0;
    if (first_scheduled)
        last_scheduled->link.left = tf_mpi_ref_of(head);
    else
        first_scheduled = head;
    last_scheduled = head;
}

static bool is_awaited(const struct tf_mpi_request *head)
{
    return head->link.wanted || head->link.waiters;
}

/* Takes it out of its queue, and schedules the heads that it has held up. */
static void leave_queue(struct tf_mpi_request *request)
{
    TF_ASSERT(!request->link.pending && tf_mpi_receives.unsettled >= request->link.unsettles);
    bool was_head = tf_mpi_is_head(request);
    struct tf_mpi_request *head = tf_mpi_dequeue(request), *waiter;
    tf_mpi_receives.unsettled -= request->link.unsettles;
    if (!was_head)
        return;
    tf_ref *waiters = head ? &head->link.waiters : &request->link.waiters;
    while (TF_UNLIKELY(*waiters) && (waiter = tf_mpi_take_waiter(waiters, head)))
        schedule(waiter);
    if (head && is_awaited(head))
        schedule(head);
}

static void finish_later(struct tf_mpi_request *request)
{
    request->chain = 0;
    *end_to_finish = tf_mpi_ref_of(request);
    end_to_finish = &request->chain;
}

static const struct tf_mpi_route *route_of(const struct tf_mpi_request *request)
{
    return tf_mpi_route(request->comm, TF_KIND_RECEIVE, request->peer, request->tag);
}

static void give_number(struct tf_mpi_request *request)
{
    TF_ASSERT(!is_wildcard(request) && !(request->flags & TF_MPI_NUMBERED));
    tf_mpi_number_request(request, TF_KIND_RECEIVE);
    request->flags |= TF_MPI_NUMBERED;
}

static void count_uncertain(enum tf_mpi_counter counter, const struct tf_mpi_request *request)
{
    if (request->tag == MPI_ANY_TAG)
        tf_mpi.counts->uncounted++;
    else
        tf_mpi_count_uncertain(
            counter, request->peer == MPI_ANY_SOURCE ? TF_MPI_ANY_PEER : request->world_rank,
            tf_mpi_bucket_of_tag(request->comm, (uint32_t)request->tag), 1);
}

void tf_mpi_count_open_receives(void)
{
    for (const struct tf_mpi_request *request = NULL; (request = tf_mpi_next_queued(request));)
        if (!(request->flags & (TF_MPI_NUMBERED | TF_MPI_CANCELLED)))
            count_uncertain(TF_MPI_UNCOUNTED, request);
    for (const struct tf_mpi_request *request = NULL; (request = tf_mpi_next_request(request));)
        if ((request->flags & (TF_MPI_NUMBERED | TF_MPI_PROBED)) == TF_MPI_NUMBERED)
            count_uncertain(TF_MPI_UNMATCHED, request);
}

struct tf_mpi_request *tf_mpi_post_receive(const struct tf_mpi_call *call,
                                           struct tf_mpi_request *draft)
{
    bool deferred = is_wildcard(draft) || must_defer(draft->comm, draft->peer, draft->tag) ||
                    would_seem_earlier(call, draft);
    if (!deferred)
        give_number(draft);
    draft->flags |= deferred ? TF_ENDPOINT_DEFERRED : TF_MPI_RETAINED;
    tf_mpi_note_post(call, draft, deferred ? 0 : tf_mpi_band(call, draft));
    struct tf_mpi_request *request = tf_mpi_new_request(draft);
    if (request) {
        tf_mpi_enqueue(request, false);
        if (deferred)
            unsettle(request);
    } else if (deferred) {
        tf_mpi_stop_numbering(draft->comm, TF_KIND_RECEIVE);
        count_uncertain(TF_MPI_UNCOUNTED, draft);
    }
    return request;
}

static bool has_final_number(const struct tf_mpi_request *request)
{
    return (request->flags & TF_MPI_NUMBERED) &&
           (!(request->flags & TF_MPI_QUEUED) || request->link.overtaken);
}

void tf_mpi_note_cancel(struct tf_mpi_request *request)
{
    if (request->flags & TF_MPI_CANCELLED)
        return;
    request->flags |= TF_MPI_CANCELLING;
    if (request->flags & TF_MPI_QUEUED)
        unsettle(request);
    if (has_final_number(request) &&
        (has_numbered_early || tf_mpi.section->losses[TF_MPI_LOSS_CONCURRENT]))
        tf_mpi_stop_numbering(request->comm, TF_KIND_RECEIVE);
}

/* The later ones of its envelope move up. Those of another tag in its channel keep the right place
 * among their own, but not the checksum that their senders have. */
static void take_number_back(struct tf_mpi_request *request)
{
    if (!request->number)
        return;
    if (has_final_number(request))
        tf_mpi_stop_numbering(request->comm, TF_KIND_RECEIVE);
    else
        tf_mpi_shift_from(request);
    const struct tf_mpi_route *route = route_of(request);
    TF_ASSERT(route->channel->count > 0);
    route->channel->count--;
    route->channel->sum -= route->hash;
}

static void mark_cancelled(struct tf_mpi_request *request)
{
    take_number_back(request);
    if ((request->flags & TF_MPI_QUEUED) && !request->link.pending)
        leave_queue(request);
    request->kind = TF_KIND_CANCELLED;
    request->flags &= TF_ENDPOINT_REQUEST | TF_MPI_NO_RECORD | TF_MPI_QUEUED;
    request->flags |= TF_MPI_CANCELLED;
    request->number = request->bytes = 0;
}

void tf_mpi_give_up_receive(struct tf_mpi_request *request)
{
    if (is_undecided(request)) {
        tf_mpi_stop_numbering(request->comm, TF_KIND_RECEIVE);
        count_uncertain(TF_MPI_UNCOUNTED, request);
        mark_cancelled(request);
    }
    has_numbered_early |= !(request->flags & (TF_MPI_NUMBERED | TF_MPI_CANCELLED));
    request->flags |= TF_MPI_NO_RECORD;
}

/* Not if a call that bypassed the layer cancelled it, or posted a later request with its handle. */
static bool is_status_of(const struct tf_mpi_request *request, const MPI_Status *status)
{
    return (uint32_t)status->MPI_SOURCE < request->comm->peers->size &&
           !tf_mpi_status_cancelled(status) &&
           tf_mpi_may_match(request->peer, request->tag, status->MPI_SOURCE, status->MPI_TAG);
}

void tf_mpi_note_status(struct tf_mpi_request *request, const MPI_Status *status)
{
    if (request->flags & TF_MPI_CANCELLED)
        return;
    if (status && (request->flags & TF_MPI_CANCELLING) && tf_mpi_status_cancelled(status)) {
        mark_cancelled(request);
        return;
    }
    if (status && (request->flags & TF_MPI_NO_STATUS) && !is_undecided(request))
        return;
    if (!status && !is_undecided(request)) {
        tf_mpi_count_loss(TF_MPI_LOSS_FREED);
        count_uncertain(TF_MPI_UNMATCHED, request);
    }
    if (!status || (request->flags & TF_MPI_NO_STATUS) || !is_status_of(request, status)) {
        tf_mpi_give_up_receive(request);
        return;
    }
    request->flags &= (uint16_t)~TF_MPI_CANCELLING;
    request->bytes = tf_mpi_status_bytes(status);
    if (is_wildcard(request)) {
        request->peer = status->MPI_SOURCE;
        request->tag = status->MPI_TAG;
        request->world_rank = tf_mpi_member(request->comm->peers, (uint32_t)request->peer);
    }
}

/* For a deferred receive, at the moment at which it is both complete and numbered. */
static void note_order(struct tf_mpi_request *request)
{
    uint64_t *latest = latest_completion(request);
    if (request->completed < *latest)
        request->flags |= TF_ENDPOINT_OVERTOOK;
    else
        *latest = request->completed;
}

/* It is complete and in no queue. */
static void finish(const struct tf_mpi_call *call, struct tf_mpi_request *request)
{
    if (request->kind == TF_KIND_CANCELLED) {
        request->peer = request->tag = 0;
        request->checksum = 0;
    } else if (request->flags & TF_ENDPOINT_DEFERRED) {
        /* Among those that one call completes, the flush restores the order. */
        const struct tf_mpi_request *overtaken =
            tf_mpi_queue_head(request->comm, request->peer, request->tag, true);
        if (overtaken && overtaken->number < request->number)
            request->flags |= TF_ENDPOINT_OVERTOOK;
        unsigned band = tf_mpi_band(call, request);
        if (!(request->flags & TF_MPI_RETAINED) || band < request->band)
            request->band = (uint8_t)band;
    }
    tf_mpi_write_endpoint(call, request);
    tf_mpi_free_request(request);
}

void tf_mpi_complete_receive(const struct tf_mpi_call *call, struct tf_mpi_request *request)
{
    tf_mpi_note_completion(call, request);
    bool numbered = (request->flags & TF_MPI_QUEUED) && (request->flags & TF_MPI_NUMBERED);
    if (numbered && request->link.overtaken) {
        leave_queue(request);
        note_order(request);
    } else if (numbered && !request->link.pending &&
               (tf_mpi_is_head(request) || (request->flags & TF_MPI_NO_RECORD))) {
        request->number -= (uint64_t)request->link.shift;
        leave_queue(request);
    }
    if (request->flags & (TF_MPI_QUEUED | TF_ENDPOINT_DEFERRED))
        finish_later(request);
    else
        finish(call, request);
}

void tf_mpi_reclaim_receive(const struct tf_mpi_call *call, uint64_t handle)
{
    /* Another thread, or a call around this one, may have completed it and not yet said so. */
    struct tf_mpi_request *request =
        tf_mpi.threaded || call->is_nested ? NULL : tf_mpi_find_request(handle, 0, UINT64_MAX);
    if (TF_LIKELY(!request) || request->kind != TF_KIND_RECEIVE)
        return;
    tf_mpi_count_loss(TF_MPI_LOSS_BYPASSED_WAITS);
    tf_mpi_remove_request(request);
    tf_mpi_give_up_receive(request);
    tf_mpi_complete_receive(call, request);
    tf_mpi_drain_receives(call, false);
}

/* A receive that a complete one waits for has matched already, or it would have taken that one's
 * message. The program may not ask for it for a long time, and the queues would grow meanwhile. */
static void ask_about(struct tf_mpi_request *request)
{
    int done = 0;
    MPI_Status status;
    int result = PMPI(Request_get_status)((MPI_Request)request->handle, &done, &status);
    if (done && (result == MPI_SUCCESS || tf_mpi_classify(result) == TF_MPI_TRUNCATED))
        tf_mpi_note_status(request, &status);
}

/* Gives a head that was scheduled its final number, or else has it wait. */
static void settle(struct tf_mpi_request *head, bool may_ask)
{
    if (may_ask && is_undecided(head) && is_awaited(head))
        ask_about(head);
    bool cancelled = head->flags & TF_MPI_CANCELLED;
    if (is_undecided(head) || (!cancelled && !is_awaited(head))) {
        head->link.pending = false;
        return;
    }
    if (head->flags & TF_MPI_NUMBERED) {
        head->number -= (uint64_t)head->link.shift;
    } else if (!cancelled) {
        struct tf_mpi_request *blocker = find_blocker(head);
        if (blocker) {
            tf_mpi_add_waiter(blocker, head);
            if (!blocker->link.pending)
                schedule(blocker);
            return;
        }
        give_number(head);
    }
    head->link.pending = false;
    leave_queue(head);
    if (head->link.stuck)
        finish_later(head);
    if ((head->flags & TF_ENDPOINT_DEFERRED) && (head->flags & TF_MPI_COMPLETED)) {
        note_order(head);
    } else if (head->flags & TF_ENDPOINT_DEFERRED) {
        tf_mpi_enqueue(head, true);
        unsettle(head);
    }
}

static void run_schedule(bool may_ask)
{
    for (struct tf_mpi_request *head; (head = first_scheduled);) {
        first_scheduled = tf_mpi_request_at(head->link.left);
        settle(head, may_ask);
    }
}

/* Schedules what stands between a complete receive and its final number. */
static void want(struct tf_mpi_request *request)
{
    struct tf_mpi_request *head = tf_mpi_is_head(request) ? request : tf_mpi_head_of(request);
    for (; !request->link.wanted; request = request == head ? head : tf_mpi_older(request))
        request->link.wanted = true;
    for (unsigned hops = 0; head && head->link.pending && hops < MAX_HOPS; hops++)
        head = find_blocker(head);
    if (head && !head->link.pending)
        schedule(head);
}

/* It stays behind although the call that completed it ends now. So that call is retained in the
 * band that the receive is likeliest to get. */
static void leave_stuck(const struct tf_mpi_call *call, struct tf_mpi_request *request)
{
    if (request->flags & TF_ENDPOINT_DEFERRED) {
        const struct tf_mpi_channel *channel = route_of(request)->channel;
        struct tf_mpi_request guess = *request;
        guess.number = channel ? channel->count + 1 : 1;
        request->band = (uint8_t)tf_mpi_band(call, &guess);
    }
    request->flags |= TF_MPI_RETAINED;
    request->link.stuck = true;
    if (call->state && !(request->flags & TF_MPI_NO_RECORD))
        tf_retain_callers(call->state, TF_STREAM_MESSAGE, request->band);
}

void tf_mpi_drain_receives(const struct tf_mpi_call *call, bool may_ask)
{
    if (TF_LIKELY(!first_scheduled && !first_to_finish))
        return;
    /* Another thread, or a call around this one, may be freeing the request at this moment. */
    may_ask = may_ask && !tf_mpi.threaded && !call->is_nested &&
              !(tf_mpi.counts->bypassed & TF_MPI_COMPLETES);
    run_schedule(may_ask);
    for (struct tf_mpi_request *request; (request = tf_mpi_request_at(first_to_finish));) {
        first_to_finish = request->chain;
        if (!first_to_finish)
            end_to_finish = &first_to_finish;
        if (request->flags & TF_MPI_QUEUED) {
            want(request);
            run_schedule(may_ask);
        }
        if (request->flags & TF_MPI_QUEUED)
            leave_stuck(call, request);
        else
            finish(call, request);
    }
}
