/* The receives that are posted, in one queue for each communicator, peer and tag. A wildcard is a
 * peer or tag like any other here, so four queues hold all that could take a given message. Each
 * step takes constant time. All of it needs the lock.
 *
 * A queue is a ring of requests and has no memory of its own. Its head stands for it in a hash
 * table, and holds what belongs to the queue as a whole. */
#ifndef TF_MPI_TABLES_QUEUES_H
#define TF_MPI_TABLES_QUEUES_H

#include "mpi/tables/requests.h"

bool tf_mpi_queues_start(void);

/* Or null. The `overtaken` receives of an envelope have a queue of their own: see receives.c. */
struct tf_mpi_request *tf_mpi_queue_head(const struct tf_mpi_comm *comm, int peer, int tag,
                                         bool overtaken);
struct tf_mpi_request *tf_mpi_head_of(const struct tf_mpi_request *request);

/* Goes through all queued receives, from null to null. */
struct tf_mpi_request *tf_mpi_next_queued(const struct tf_mpi_request *request);

/* Appends it to the queue of its present peer and tag, where it stays when those change. */
void tf_mpi_enqueue(struct tf_mpi_request *request, bool overtaken);

/* Returns the head of what is left of its queue, or null. */
struct tf_mpi_request *tf_mpi_dequeue(struct tf_mpi_request *request);

/* Lowers by one the numbers of `request` and of all behind it. Each learns of that once it is the
 * head: its `link.shift` is then the sum to take off. */
void tf_mpi_shift_from(struct tf_mpi_request *request);

/* Heads of other queues can wait for a queue's older receives to leave. They are kept in a skew
 * heap, so these two take a time that is logarithmic in the number of queues that wait. */
void tf_mpi_add_waiter(struct tf_mpi_request *head, struct tf_mpi_request *waiter);

/* Takes the oldest out of the heap `waiters`, unless it is newer than `head`, which may be null. */
struct tf_mpi_request *tf_mpi_take_waiter(tf_ref *waiters, const struct tf_mpi_request *head);

/* The one before it in its queue. Before the head is the tail. */
static inline struct tf_mpi_request *tf_mpi_older(const struct tf_mpi_request *request)
{
    return (struct tf_mpi_request *)(tf_mpi.image + request->link.older);
}

static inline bool tf_mpi_is_head(const struct tf_mpi_request *request)
{
    return tf_mpi_older(request)->link.order >= request->link.order;
}

#endif
