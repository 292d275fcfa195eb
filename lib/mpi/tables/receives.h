/* Gives receives their numbers in the order in which they were posted, in a time for each that does
 * not depend on how many there are. All of it needs the lock.
 *
 * Most get theirs at once, and it changes only if an earlier one is cancelled. But which channel a
 * wildcard receive is in, is known only when it has matched. So its number is deferred, as is that
 * of every later receive that could share its envelope. */
#ifndef TF_MPI_TABLES_RECEIVES_H
#define TF_MPI_TABLES_RECEIVES_H

#include "mpi/tables/requests.h"

extern TF_HIDDEN struct tf_mpi_receives {
    uint32_t unsettled; /* queued receives that are deferred, or that MPI_Cancel was called for */
} tf_mpi_receives;

/* Whether a blocking receive has to go through tf_mpi_post_receive. Never while none is unsettled.
 */
bool tf_mpi_must_queue(const struct tf_mpi_comm *comm, int peer, int tag);

/* Numbers or defers it, and returns a copy that stays; or null if there is no room. */
struct tf_mpi_request *tf_mpi_post_receive(const struct tf_mpi_call *call,
                                           struct tf_mpi_request *draft);

void tf_mpi_note_cancel(struct tf_mpi_request *request);

/* Takes what its status says. That is null if the receive was freed before it had one. */
void tf_mpi_note_status(struct tf_mpi_request *request, const MPI_Status *status);

/* For one that has no status and never will: it failed, or its completion bypassed the layer. */
void tf_mpi_give_up_receive(struct tf_mpi_request *request);

/* MPI has just given out this handle, so a receive that still has it was completed by a call that
 * bypassed the layer. */
void tf_mpi_reclaim_receive(const struct tf_mpi_call *call, uint64_t handle);

/* At the end: adds those without a number or a message to TF_MPI_UNCOUNTED or _UNMATCHED. */
void tf_mpi_count_open_receives(void);

/* Takes over a request that is out of the table. Follow it with tf_mpi_drain_receives. */
void tf_mpi_complete_receive(const struct tf_mpi_call *call, struct tf_mpi_request *request);

/* Numbers and writes the complete ones that can be. `may_ask` says that each request which is not
 * known to be complete still has a valid handle, so that MPI can be asked for its status. */
void tf_mpi_drain_receives(const struct tf_mpi_call *call, bool may_ask);

#endif
