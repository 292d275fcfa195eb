/* When two threads send, or receive, with the same peer and tag at the same time, only MPI knows
 * which came first. Such messages are counted, but get no arrows.
 *
 * A call claims its envelope before it is entered, so that among calls which did not overlap the
 * order of their times is that of their numbers. */
#ifndef TF_MPI_TABLES_CLAIMS_H
#define TF_MPI_TABLES_CLAIMS_H

#include "mpi/tables/comms.h"

/* Whether one message could match both envelopes of a communicator. */
static inline bool tf_mpi_may_match(int peer, int tag, int other_peer, int other_tag)
{
    return (peer == other_peer || peer == MPI_ANY_SOURCE || other_peer == MPI_ANY_SOURCE) &&
           (tag == other_tag || tag == MPI_ANY_TAG || other_tag == MPI_ANY_TAG);
}

unsigned tf_mpi_claim_slowly(enum tf_mpi_direction direction, MPI_Comm comm, int peer, int tag);
bool tf_mpi_yield_slowly(unsigned claim);

/* Returns 0 where there is no need for one. The caller does not have the lock. */
TF_INLINE unsigned tf_mpi_claim(enum tf_mpi_direction direction, MPI_Comm comm, int peer, int tag)
{
    return TF_UNLIKELY(tf_mpi.threaded) ? tf_mpi_claim_slowly(direction, comm, peer, tag) : 0;
}

/* Gives it up, under the lock. True if another thread had a rival claim meanwhile. */
TF_INLINE bool tf_mpi_yield(unsigned claim)
{
    return TF_UNLIKELY(claim) && tf_mpi_yield_slowly(claim);
}

/* For a call that is not traced after all. */
TF_INLINE void tf_mpi_abandon(unsigned claim)
{
    if (TF_UNLIKELY(claim)) {
        tf_mpi_lock();
        tf_mpi_yield_slowly(claim);
        tf_mpi_unlock();
    }
}

#endif
