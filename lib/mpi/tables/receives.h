/* Gives receives their numbers in the order in which they were posted. All of it needs the lock.
 *
 * Most get theirs at once. But which channel a wildcard receive is in, is known only when it has
 * matched, and a receive that is being cancelled may be in none. These wait in a queue, and so does
 * every later receive that could share their channel. */
#ifndef TF_MPI_TABLES_RECEIVES_H
#define TF_MPI_TABLES_RECEIVES_H

#include "mpi/tables/requests.h"

extern TF_HIDDEN struct tf_mpi_end *tf_mpi_oldest_queued;

/* Whether a receive that is posted now has to queue. */
bool tf_mpi_must_queue(const struct tf_mpi_comm *comm, int peer, int tag);

/* Numbers or queues it, and returns a copy that stays; or null if there is no room. */
struct tf_mpi_end *tf_mpi_post_receive(const struct tf_mpi_call *call, struct tf_mpi_end *draft);

void tf_mpi_note_cancel(struct tf_mpi_end *end);

/* Takes what its status says. That is null if the receive was freed before it had one. */
void tf_mpi_note_status(struct tf_mpi_end *end, const MPI_Status *status);

/* For one that has no status and never will: it failed, or its completion was not seen. */
void tf_mpi_give_up_receive(struct tf_mpi_end *end);

/* MPI has just given out this handle, so a receive that still has it was completed unseen. */
void tf_mpi_reclaim_receive(const struct tf_mpi_call *call, uint64_t handle);

/* At the end: adds those that have no number or no message to the counters of doubt. */
void tf_mpi_count_open_receives(void);

/* Takes over an end that is out of the table. Follow it with tf_mpi_settle_receives. */
void tf_mpi_complete_receive(const struct tf_mpi_call *call, struct tf_mpi_end *end);

/* Numbers and writes all in the queue that can be. With `may_ask`, every request that is not known
 * to be complete is still alive. */
void tf_mpi_settle_receives(const struct tf_mpi_call *call, bool may_ask);

#endif
