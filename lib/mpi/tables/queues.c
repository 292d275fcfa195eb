#include "mpi/tables/queues.h"

static tf_ref *chains;
static uint32_t chain_mask;
static uint64_t posts;

bool tf_mpi_queues_start(void)
{
    chain_mask = tf_mpi_slots(sizeof *chains, 256, UINT32_MAX) - 1;
    chains = tf_mpi_alloc((chain_mask + 1) * sizeof *chains);
    return chains;
}

static int peer_of_queue(const struct tf_mpi_request *request)
{
    return request->link.any_source ? MPI_ANY_SOURCE : request->peer;
}

static int tag_of_queue(const struct tf_mpi_request *request)
{
    return request->link.any_tag ? MPI_ANY_TAG : request->tag;
}

static uint32_t slot_of(const struct tf_mpi_comm *comm, int peer, int tag)
{
    uint64_t key = ((uint64_t)(uint32_t)peer << 32 | (uint32_t)tag) + comm->id;
    return (uint32_t)tf_scramble(key) & chain_mask;
}

/* What refers to the head of a queue, or else ends its chain. */
TF_INLINE tf_ref *link_to(const struct tf_mpi_comm *comm, int peer, int tag, bool overtaken)
{
    tf_ref *link = &chains[slot_of(comm, peer, tag)];
    for (struct tf_mpi_request *head; (head = tf_mpi_request_at(*link)); link = &head->link.chain)
        if (head->comm == comm && peer_of_queue(head) == peer && tag_of_queue(head) == tag &&
            head->link.overtaken == overtaken)
            break;
    return link;
}

static tf_ref *link_to_head_of(const struct tf_mpi_request *request)
{
    return link_to(request->comm, peer_of_queue(request), tag_of_queue(request),
                   request->link.overtaken);
}

struct tf_mpi_request *tf_mpi_queue_head(const struct tf_mpi_comm *comm, int peer, int tag,
                                         bool overtaken)
{
    return tf_mpi_request_at(*link_to(comm, peer, tag, overtaken));
}

struct tf_mpi_request *tf_mpi_head_of(const struct tf_mpi_request *request)
{
    TF_ASSERT(request->flags & TF_MPI_QUEUED);
    return tf_mpi_request_at(*link_to_head_of(request));
}

struct tf_mpi_request *tf_mpi_next_queued(const struct tf_mpi_request *request)
{
    struct tf_mpi_request *next = request ? tf_mpi_request_at(request->link.newer) : NULL;
    if (next && !tf_mpi_is_head(next))
        return next;
    uint32_t slot = next ? slot_of(next->comm, peer_of_queue(next), tag_of_queue(next)) + 1 : 0;
    tf_ref head = next ? next->link.chain : 0;
    while (!head && slot <= chain_mask)
        head = chains[slot++];
    return tf_mpi_request_at(head);
}

void tf_mpi_enqueue(struct tf_mpi_request *request, bool overtaken)
{
    TF_ASSERT(request->kind == TF_KIND_RECEIVE && !(request->flags & TF_MPI_QUEUED));
    tf_ref own = tf_mpi_ref_of(request);
    tf_ref *link = link_to(request->comm, request->peer, request->tag, overtaken);
    request->flags |= TF_MPI_QUEUED;
    request->link = (struct tf_mpi_link){.order = ++posts & TF_MPI_ORDER_MASK,
                                         .any_source = request->peer == MPI_ANY_SOURCE,
                                         .any_tag = request->tag == MPI_ANY_TAG,
                                         .overtaken = overtaken,
                                         .older = own,
                                         .newer = own};
    struct tf_mpi_request *head = tf_mpi_request_at(*link);
    if (!head) {
        *link = own;
        return;
    }
    request->link.older = head->link.older;
    request->link.newer = *link;
    tf_mpi_older(head)->link.newer = own;
    head->link.older = own;
    request->link.shift = -head->link.all_shifts;
    head->link.all_shifts = 0;
}

struct tf_mpi_request *tf_mpi_dequeue(struct tf_mpi_request *request)
{
    TF_ASSERT(request->flags & TF_MPI_QUEUED);
    tf_ref *link = link_to_head_of(request);
    struct tf_mpi_request *head = (struct tf_mpi_request *)(tf_mpi.image + *link);
    struct tf_mpi_request *newer = (struct tf_mpi_request *)(tf_mpi.image + request->link.newer);
    request->flags &= (uint16_t)~TF_MPI_QUEUED;
    if (newer == request) {
        *link = request->link.chain;
        return NULL;
    }
    if (newer == head)
        head->link.all_shifts -= request->link.shift;
    else
        newer->link.shift += request->link.shift;
    newer->link.older = request->link.older;
    tf_mpi_older(request)->link.newer = request->link.newer;
    if (request != head)
        return head;
    newer->link.chain = head->link.chain;
    newer->link.waiters = head->link.waiters;
    newer->link.all_shifts = head->link.all_shifts;
    *link = request->link.newer;
    return newer;
}

void tf_mpi_shift_from(struct tf_mpi_request *request)
{
    request->link.shift++;
    tf_mpi_head_of(request)->link.all_shifts++;
}

static tf_ref merge_heaps(tf_ref a, tf_ref b)
{
    tf_ref merged, *end = &merged;
    while (a && b) {
        bool swap = tf_mpi_request_at(b)->link.order < tf_mpi_request_at(a)->link.order;
        *end = swap ? b : a;
        struct tf_mpi_request *oldest = tf_mpi_request_at(*end);
        b = swap ? a : b;
        a = oldest->right;
        oldest->right = oldest->link.left;
        end = &oldest->link.left;
    }
    *end = a | b;
    return merged;
}

void tf_mpi_add_waiter(struct tf_mpi_request *head, struct tf_mpi_request *waiter)
{
    waiter->link.left = waiter->right = 0;
    head->link.waiters = merge_heaps(head->link.waiters, tf_mpi_ref_of(waiter));
}

struct tf_mpi_request *tf_mpi_take_waiter(tf_ref *waiters, const struct tf_mpi_request *head)
{
    struct tf_mpi_request *oldest = tf_mpi_request_at(*waiters);
    if (!oldest || (head && head->link.order < oldest->link.order))
        return NULL;
    *waiters = merge_heaps(oldest->link.left, oldest->right);
    return oldest;
}
