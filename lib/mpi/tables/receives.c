#include "mpi/tables/receives.h"

#include "mpi/tables/contention.h"
#include "mpi/tables/suspects.h"

struct tf_mpi_request *tf_mpi_oldest_queued;
static struct tf_mpi_request *newest_queued;

static void enqueue(struct tf_mpi_request *request, struct tf_mpi_request *older,
                    struct tf_mpi_request *newer)
{
    TF_ASSERT(request->kind == TF_KIND_RECEIVE && !(request->flags & TF_MPI_QUEUED));
    request->flags |= TF_MPI_QUEUED;
    request->older = older;
    request->newer = newer;
    *(older ? &older->newer : &tf_mpi_oldest_queued) = request;
    *(newer ? &newer->older : &newest_queued) = request;
}

static void dequeue(struct tf_mpi_request *request)
{
    if (!(request->flags & TF_MPI_QUEUED))
        return;
    request->flags &= (uint16_t)~TF_MPI_QUEUED;
    *(request->older ? &request->older->newer : &tf_mpi_oldest_queued) = request->newer;
    *(request->newer ? &request->newer->older : &newest_queued) = request->older;
}

static bool is_wildcard(const struct tf_mpi_request *request)
{
    return request->peer == MPI_ANY_SOURCE || request->tag == MPI_ANY_TAG;
}

static bool is_undecided(const struct tf_mpi_request *request)
{
    return is_wildcard(request) || (request->flags & TF_MPI_CANCELLING);
}

static bool overlap(const struct tf_mpi_request *a, const struct tf_mpi_request *b)
{
    return a->comm == b->comm && tf_mpi_may_match(a->peer, a->tag, b->peer, b->tag);
}

bool tf_mpi_must_queue(const struct tf_mpi_comm *comm, int peer, int tag)
{
    for (const struct tf_mpi_request *request = tf_mpi_oldest_queued; request;
         request = request->newer)
        if (request->comm == comm && tf_mpi_may_match(peer, tag, request->peer, request->tag))
            return true;
    return false;
}

static struct tf_mpi_channel *channel_of(const struct tf_mpi_request *request)
{
    return tf_mpi_find_channel(request->comm, TF_KIND_RECEIVE, request->world_rank,
                               (uint32_t)request->tag);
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
    for (const struct tf_mpi_request *request = tf_mpi_oldest_queued; request;
         request = request->newer)
        if (!(request->flags & TF_MPI_NUMBERED))
            count_uncertain(TF_MPI_UNCOUNTED, request);
    for (uint32_t i = 0; i <= tf_mpi_requests.mask; i++)
        for (const struct tf_mpi_request *request = tf_mpi_requests.chains[i]; request;
             request = request->chain)
            if ((request->flags & (TF_MPI_NUMBERED | TF_MPI_PROBED)) == TF_MPI_NUMBERED)
                count_uncertain(TF_MPI_UNMATCHED, request);
}

struct tf_mpi_request *tf_mpi_post_receive(const struct tf_mpi_call *call,
                                           struct tf_mpi_request *draft)
{
    if (!is_wildcard(draft) && !tf_mpi_must_queue(draft->comm, draft->peer, draft->tag)) {
        give_number(draft);
        draft->flags |= TF_MPI_RETAINED;
        tf_mpi_note_post(call, draft, tf_mpi_band(call, draft));
        return tf_mpi_new_request(draft);
    }
    draft->flags |= TF_ENDPOINT_DEFERRED;
    tf_mpi_note_post(call, draft, 0);
    struct tf_mpi_request *request = tf_mpi_new_request(draft);
    if (request) {
        enqueue(request, newest_queued, NULL);
    } else {
        tf_mpi_stop_numbering(draft->comm, TF_KIND_RECEIVE);
        count_uncertain(TF_MPI_UNCOUNTED, draft);
    }
    return request;
}

void tf_mpi_note_cancel(struct tf_mpi_request *request)
{
    if (request->flags & TF_MPI_CANCELLED)
        return;
    request->flags |= TF_MPI_CANCELLING;
    if (request->kind == TF_KIND_RECEIVE && !(request->flags & TF_MPI_QUEUED))
        enqueue(request, NULL, tf_mpi_oldest_queued);
}

/* Those that were numbered after it move up. None of its own envelope has matched yet. */
static void take_number_back(const struct tf_mpi_request *request)
{
    struct tf_mpi_channel *channel = request->number ? channel_of(request) : NULL;
    if (!channel)
        return;
    uint32_t hash = tf_mpi_pair_hash(request->comm, (uint32_t)request->tag);
    for (uint32_t i = 0; channel->count > request->number && i <= tf_mpi_requests.mask; i++) {
        for (struct tf_mpi_request *later = tf_mpi_requests.chains[i]; later;
             later = later->chain) {
            if (!(later->flags & TF_MPI_NUMBERED) || later->number <= request->number ||
                channel_of(later) != channel)
                continue;
            later->number--;
            later->checksum = (uint32_t)(later->checksum - hash +
                                         tf_mpi_pair_hash(later->comm, (uint32_t)later->tag));
        }
    }
    TF_ASSERT(channel->count > 0);
    channel->count--;
    channel->sum -= hash;
}

static void mark_cancelled(struct tf_mpi_request *request)
{
    take_number_back(request);
    dequeue(request);
    request->kind = TF_KIND_CANCELLED;
    request->flags = (request->flags & (TF_ENDPOINT_REQUEST | TF_MPI_NO_RECORD)) | TF_MPI_CANCELLED;
    request->number = request->checksum = request->bytes = 0;
    request->peer = request->tag = 0;
}

void tf_mpi_give_up_receive(struct tf_mpi_request *request)
{
    if (is_undecided(request)) {
        tf_mpi_stop_numbering(request->comm, TF_KIND_RECEIVE);
        count_uncertain(TF_MPI_UNCOUNTED, request);
        mark_cancelled(request);
    }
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

void tf_mpi_complete_receive(const struct tf_mpi_call *call, struct tf_mpi_request *request)
{
    tf_mpi_note_completion(call, request);
    /* Its number is not final while an earlier receive may yet be cancelled. */
    for (const struct tf_mpi_request *other = tf_mpi_oldest_queued; other; other = other->newer)
        if ((other->flags & TF_MPI_CANCELLING) && other->number &&
            other->number < request->number && overlap(other, request))
            request->flags |= TF_MPI_NO_RECORD;
    if (!(request->flags & TF_MPI_QUEUED)) {
        tf_mpi_write_endpoint(call, request);
        tf_mpi_free_request(request);
        return;
    }
    /* Within one call, the flush restores the order. */
    for (struct tf_mpi_request *later = request->newer; later; later = later->newer)
        if ((later->flags & TF_MPI_COMPLETED) && later->completed < request->completed &&
            overlap(request, later))
            later->flags |= TF_ENDPOINT_OVERTOOK;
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

/* The oldest in the queue whose number has to be known before that of `request`, or null. */
static struct tf_mpi_request *find_blocker(const struct tf_mpi_request *request)
{
    for (struct tf_mpi_request *other = tf_mpi_oldest_queued; other != request;
         other = other->newer)
        if ((is_undecided(other) || !(other->flags & TF_MPI_NUMBERED)) && overlap(other, request))
            return other;
    return NULL;
}

static void finish(const struct tf_mpi_call *call, struct tf_mpi_request *request)
{
    for (const struct tf_mpi_request *other = tf_mpi_oldest_queued; other != request;
         other = other->newer)
        if (!(other->flags & TF_MPI_COMPLETED) && overlap(other, request))
            request->flags |= TF_ENDPOINT_OVERTOOK;
    unsigned band = tf_mpi_band(call, request);
    if (!(request->flags & TF_MPI_RETAINED) ||
        ((request->flags & TF_ENDPOINT_DEFERRED) && band < request->band))
        request->band = (uint8_t)band;
    tf_mpi_write_endpoint(call, request);
    dequeue(request);
    tf_mpi_free_request(request);
}

/* Returns the oldest that is complete and has to stay, or null. */
static struct tf_mpi_request *sweep(const struct tf_mpi_call *call)
{
    struct tf_mpi_request *stuck = NULL;
    for (struct tf_mpi_request *request = tf_mpi_oldest_queued, *next; request; request = next) {
        next = request->newer;
        if (!(request->flags & TF_MPI_NUMBERED) && !is_undecided(request) && !find_blocker(request))
            give_number(request);
        if ((request->flags & TF_MPI_COMPLETED) && (request->flags & TF_MPI_NUMBERED))
            finish(call, request);
        else if ((request->flags & TF_MPI_COMPLETED) && !stuck)
            stuck = request;
    }
    return stuck;
}

/* A receive that a complete one waits for has matched already, or it would have taken that one's
 * message. The program may not ask for it for a long time, and the queue would grow meanwhile. */
static bool ask_about(struct tf_mpi_request *request)
{
    int done = 0;
    MPI_Status status;
    if (!request || !is_undecided(request))
        return false;
    int result = PMPI(Request_get_status)((MPI_Request)request->handle, &done, &status);
    if (!done || (result != MPI_SUCCESS && tf_mpi_classify(result) != TF_MPI_TRUNCATED))
        return false;
    tf_mpi_note_status(request, &status);
    return true;
}

/* The call that completed it ends now, so that call is retained in the band that the receive is
 * likeliest to get. */
static void guess_band(const struct tf_mpi_call *call, struct tf_mpi_request *request)
{
    const struct tf_mpi_channel *channel = channel_of(request);
    struct tf_mpi_request guess = *request;
    guess.number = channel ? channel->count + 1 : 1;
    request->band = (uint8_t)tf_mpi_band(call, &guess);
    request->flags |= TF_MPI_RETAINED;
    if (call->state && !(request->flags & TF_MPI_NO_RECORD))
        tf_retain_callers(call->state, TF_STREAM_MESSAGE, request->band);
}

void tf_mpi_drain_receives(const struct tf_mpi_call *call, bool may_ask)
{
    /* Another thread, or a call around this one, may be freeing the request at this moment. */
    may_ask = may_ask && !tf_mpi.threaded && !call->is_nested &&
              !(tf_mpi.counts->bypassed & TF_MPI_COMPLETES);
    struct tf_mpi_request *stuck = sweep(call);
    while (stuck && may_ask && ask_about(find_blocker(stuck)))
        stuck = sweep(call);
    for (; stuck; stuck = stuck->newer)
        if ((stuck->flags & (TF_MPI_COMPLETED | TF_MPI_RETAINED)) == TF_MPI_COMPLETED)
            guess_band(call, stuck);
}
