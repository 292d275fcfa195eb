#include "mpi/tables/receives.h"

#include "mpi/wrappers/messages.h"

struct tf_mpi_end *tf_mpi_oldest_queued;
static struct tf_mpi_end *newest_queued;

static void enqueue(struct tf_mpi_end *end, struct tf_mpi_end *older, struct tf_mpi_end *newer)
{
    end->flags |= TF_MPI_QUEUED;
    end->older = older;
    end->newer = newer;
    *(older ? &older->newer : &tf_mpi_oldest_queued) = end;
    *(newer ? &newer->older : &newest_queued) = end;
}

static void dequeue(struct tf_mpi_end *end)
{
    if (!(end->flags & TF_MPI_QUEUED))
        return;
    end->flags &= (uint16_t)~TF_MPI_QUEUED;
    *(end->older ? &end->older->newer : &tf_mpi_oldest_queued) = end->newer;
    *(end->newer ? &end->newer->older : &newest_queued) = end->older;
}

static bool is_wildcard(const struct tf_mpi_end *end)
{
    return end->peer == MPI_ANY_SOURCE || end->tag == MPI_ANY_TAG;
}

static bool is_in_doubt(const struct tf_mpi_end *end)
{
    return is_wildcard(end) || (end->flags & TF_MPI_CANCELLING);
}

static bool overlap(const struct tf_mpi_end *a, const struct tf_mpi_end *b)
{
    return a->comm == b->comm && tf_mpi_may_match(a->peer, a->tag, b->peer, b->tag);
}

bool tf_mpi_must_queue(const struct tf_mpi_comm *comm, int peer, int tag)
{
    for (const struct tf_mpi_end *end = tf_mpi_oldest_queued; end; end = end->newer)
        if (end->comm == comm && tf_mpi_may_match(peer, tag, end->peer, end->tag))
            return true;
    return false;
}

static struct tf_mpi_channel *channel_of(const struct tf_mpi_end *end)
{
    return tf_mpi_find_channel(end->comm, TF_MPI_IN, end->world_rank, (uint32_t)end->tag);
}

static void give_number(struct tf_mpi_end *end)
{
    struct tf_mpi_number number =
        tf_mpi_number(end->comm, TF_MPI_IN, end->world_rank, (uint32_t)end->tag);
    end->number = number.count;
    end->mix = number.mix;
    end->flags |= TF_MPI_NUMBERED;
}

static void count_doubt(enum tf_mpi_counter counter, const struct tf_mpi_end *end)
{
    if (end->tag == MPI_ANY_TAG)
        tf_mpi.counts->uncounted++;
    else
        tf_mpi_count_doubt(counter, end->peer == MPI_ANY_SOURCE ? TF_MPI_ANY_PEER : end->world_rank,
                           tf_mpi_group_of_tag(end->comm, (uint32_t)end->tag), 1);
}

void tf_mpi_count_open_receives(void)
{
    for (const struct tf_mpi_end *end = tf_mpi_oldest_queued; end; end = end->newer)
        if (!(end->flags & TF_MPI_NUMBERED))
            count_doubt(TF_MPI_UNCOUNTED, end);
    for (uint32_t i = 0; i <= tf_mpi_requests.mask; i++)
        for (const struct tf_mpi_end *end = tf_mpi_requests.chains[i]; end; end = end->chain)
            if ((end->flags & (TF_MPI_NUMBERED | TF_MPI_PROBED)) == TF_MPI_NUMBERED)
                count_doubt(TF_MPI_UNMATCHED, end);
}

struct tf_mpi_end *tf_mpi_post_receive(const struct tf_mpi_call *call, struct tf_mpi_end *draft)
{
    if (!is_wildcard(draft) && !tf_mpi_must_queue(draft->comm, draft->peer, draft->tag)) {
        give_number(draft);
        draft->flags |= TF_MPI_TIED;
        tf_mpi_note_post(call, draft, tf_mpi_band(call, draft));
        return tf_mpi_new_end(draft);
    }
    draft->flags |= TF_ENDPOINT_DEFERRED;
    tf_mpi_note_post(call, draft, 0);
    struct tf_mpi_end *end = tf_mpi_new_end(draft);
    if (end) {
        enqueue(end, newest_queued, NULL);
    } else {
        tf_mpi_lose_count(draft->comm, TF_MPI_IN);
        count_doubt(TF_MPI_UNCOUNTED, draft);
    }
    return end;
}

void tf_mpi_note_cancel(struct tf_mpi_end *end)
{
    if (end->flags & TF_MPI_CANCELLED)
        return;
    end->flags |= TF_MPI_CANCELLING;
    if (end->kind == TF_KIND_RECEIVE && !(end->flags & TF_MPI_QUEUED))
        enqueue(end, NULL, tf_mpi_oldest_queued);
}

/* Those that were numbered after it move up. None of its own envelope has matched yet. */
static void take_number_back(const struct tf_mpi_end *end)
{
    struct tf_mpi_channel *channel = end->number ? channel_of(end) : NULL;
    if (!channel)
        return;
    uint32_t hash = tf_mpi_pair_hash(end->comm, (uint32_t)end->tag);
    for (uint32_t i = 0; channel->count > end->number && i <= tf_mpi_requests.mask; i++) {
        for (struct tf_mpi_end *later = tf_mpi_requests.chains[i]; later; later = later->chain) {
            if (later->kind != TF_KIND_RECEIVE || later->number <= end->number ||
                channel_of(later) != channel)
                continue;
            later->number--;
            later->mix =
                (uint32_t)(later->mix - hash + tf_mpi_pair_hash(later->comm, (uint32_t)later->tag));
        }
    }
    channel->count--;
    channel->sum -= hash;
}

static void withdraw(struct tf_mpi_end *end)
{
    take_number_back(end);
    dequeue(end);
    end->kind = TF_KIND_CANCELLED;
    end->flags = (end->flags & (TF_ENDPOINT_REQUEST | TF_MPI_SILENT)) | TF_MPI_CANCELLED;
    end->number = end->mix = end->bytes = 0;
    end->peer = end->tag = 0;
}

void tf_mpi_give_up_receive(struct tf_mpi_end *end)
{
    if (is_in_doubt(end)) {
        tf_mpi_lose_count(end->comm, TF_MPI_IN);
        count_doubt(TF_MPI_UNCOUNTED, end);
        withdraw(end);
    }
    end->flags |= TF_MPI_SILENT;
}

/* Not if its cancellation went unseen, or the status is of a later request that did. */
static bool is_status_of(const struct tf_mpi_end *end, const MPI_Status *status)
{
    return (uint32_t)status->MPI_SOURCE < end->comm->peers->size &&
           !tf_mpi_status_cancelled(status) &&
           tf_mpi_may_match(end->peer, end->tag, status->MPI_SOURCE, status->MPI_TAG);
}

void tf_mpi_note_status(struct tf_mpi_end *end, const MPI_Status *status)
{
    if (end->flags & TF_MPI_CANCELLED)
        return;
    if (status && (end->flags & TF_MPI_CANCELLING) && tf_mpi_status_cancelled(status)) {
        withdraw(end);
        return;
    }
    if (status && (end->flags & TF_MPI_NO_STATUS) && !is_in_doubt(end))
        return;
    if (!status || (end->flags & TF_MPI_NO_STATUS) || !is_status_of(end, status)) {
        if (!status && !is_in_doubt(end)) {
            tf_mpi_count_loss(TF_MPI_LOSS_FREED);
            count_doubt(TF_MPI_UNMATCHED, end);
        }
        tf_mpi_give_up_receive(end);
        return;
    }
    end->flags &= (uint16_t)~TF_MPI_CANCELLING;
    end->bytes = tf_mpi_status_bytes(status);
    if (is_wildcard(end)) {
        end->peer = status->MPI_SOURCE;
        end->tag = status->MPI_TAG;
        end->world_rank = tf_mpi_member(end->comm->peers, (uint32_t)end->peer);
    }
}

/* Marks those that have overtaken it. Within one call, the flush restores the order. */
static void mark_overtakers(const struct tf_mpi_end *end, uint64_t time)
{
    for (struct tf_mpi_end *later = end->newer; later; later = later->newer)
        if ((later->flags & TF_MPI_COMPLETED) && later->completed < time && overlap(end, later))
            later->flags |= TF_ENDPOINT_OVERTOOK;
}

static bool follows_doubtful_number(const struct tf_mpi_end *end)
{
    for (const struct tf_mpi_end *other = tf_mpi_oldest_queued; other; other = other->newer)
        if ((other->flags & TF_MPI_CANCELLING) && other->number && other->number < end->number &&
            overlap(other, end))
            return true;
    return false;
}

void tf_mpi_complete_receive(const struct tf_mpi_call *call, struct tf_mpi_end *end)
{
    tf_mpi_note_completion(call, end);
    if (follows_doubtful_number(end))
        end->flags |= TF_MPI_SILENT;
    if (end->flags & TF_MPI_QUEUED) {
        mark_overtakers(end, end->completed);
        return;
    }
    tf_mpi_write_end(call, end);
    tf_mpi_free_end(end);
}

void tf_mpi_reclaim_receive(const struct tf_mpi_call *call, uint64_t handle)
{
    /* Another thread, or a call around this one, may have completed it and not yet said so. */
    struct tf_mpi_end *end =
        tf_mpi.threaded || call->is_nested ? NULL : tf_mpi_find_end(handle, 0, UINT64_MAX);
    if (TF_LIKELY(!end) || end->kind != TF_KIND_RECEIVE)
        return;
    tf_mpi_count_loss(TF_MPI_LOSS_BYPASSED_WAITS);
    tf_mpi_unlist_end(end);
    tf_mpi_give_up_receive(end);
    tf_mpi_complete_receive(call, end);
    tf_mpi_settle_receives(call, false);
}

/* The oldest in the queue whose number has to be known before that of `end`, or null. */
static struct tf_mpi_end *find_blocker(const struct tf_mpi_end *end)
{
    for (struct tf_mpi_end *other = tf_mpi_oldest_queued; other != end; other = other->newer)
        if ((is_in_doubt(other) || !(other->flags & TF_MPI_NUMBERED)) && overlap(other, end))
            return other;
    return NULL;
}

static void finish(const struct tf_mpi_call *call, struct tf_mpi_end *end)
{
    for (const struct tf_mpi_end *other = tf_mpi_oldest_queued; other != end; other = other->newer)
        if (!(other->flags & TF_MPI_COMPLETED) && overlap(other, end))
            end->flags |= TF_ENDPOINT_OVERTOOK;
    unsigned band = tf_mpi_band(call, end);
    if (!(end->flags & TF_MPI_TIED) || ((end->flags & TF_ENDPOINT_DEFERRED) && band < end->band))
        end->band = (uint8_t)band;
    tf_mpi_write_end(call, end);
    dequeue(end);
    tf_mpi_free_end(end);
}

/* Returns the oldest that is complete and has to stay, or null. */
static struct tf_mpi_end *sweep(const struct tf_mpi_call *call)
{
    struct tf_mpi_end *stuck = NULL;
    for (struct tf_mpi_end *end = tf_mpi_oldest_queued, *next; end; end = next) {
        next = end->newer;
        if (!(end->flags & TF_MPI_NUMBERED) && !is_in_doubt(end) && !find_blocker(end))
            give_number(end);
        if ((end->flags & TF_MPI_COMPLETED) && (end->flags & TF_MPI_NUMBERED))
            finish(call, end);
        else if ((end->flags & TF_MPI_COMPLETED) && !stuck)
            stuck = end;
    }
    return stuck;
}

/* A receive that a complete one waits for has matched already, or it would have taken that one's
 * message. The program may not ask for it for a long time, and the queue would grow meanwhile. */
static bool ask_about(struct tf_mpi_end *end)
{
    int done = 0;
    MPI_Status status;
    if (!end || !is_in_doubt(end))
        return false;
    int result = PMPI(Request_get_status)((MPI_Request)end->handle, &done, &status);
    if (!done || (result != MPI_SUCCESS && tf_mpi_classify(result) != TF_MPI_TRUNCATED))
        return false;
    tf_mpi_note_status(end, &status);
    return true;
}

/* The call that completed it ends now, so it is tied to the band that it is likeliest to get. */
static void guess_band(const struct tf_mpi_call *call, struct tf_mpi_end *end)
{
    const struct tf_mpi_channel *channel = channel_of(end);
    struct tf_mpi_end guess = *end;
    guess.number = channel ? channel->count + 1 : 1;
    end->band = (uint8_t)tf_mpi_band(call, &guess);
    end->flags |= TF_MPI_TIED;
    if (call->state && !(end->flags & TF_MPI_SILENT))
        tf_retain_callers(call->state, TF_STREAM_MESSAGE, end->band);
}

void tf_mpi_settle_receives(const struct tf_mpi_call *call, bool may_ask)
{
    /* Another thread, or a call around this one, may be freeing the request at this moment. */
    may_ask = may_ask && !tf_mpi.threaded && !call->is_nested &&
              !(tf_mpi.counts->bypassed & TF_MPI_COMPLETES);
    struct tf_mpi_end *stuck = sweep(call);
    while (stuck && may_ask && ask_about(find_blocker(stuck)))
        stuck = sweep(call);
    for (; stuck; stuck = stuck->newer)
        if ((stuck->flags & (TF_MPI_COMPLETED | TF_MPI_TIED)) == TF_MPI_COMPLETED)
            guess_band(call, stuck);
}
