/* When two threads send, or receive, with the same peer and tag at the same time, only MPI knows
 * which came first. Such messages are counted, but get no arrows.
 *
 * So under MPI_THREAD_MULTIPLE a call watches its envelope (communicator, peer and tag) until its
 * message is numbered. Watches that overlap in time and could match one message are contended. A
 * watch begins before the call's time is taken, so that among uncontended calls the order of their
 * times is that of their numbers. */
#ifndef TF_MPI_TABLES_CONTENTION_H
#define TF_MPI_TABLES_CONTENTION_H

#include "mpi/tables/comms.h"

/* Whether one message could match both envelopes of a communicator. */
static inline bool tf_mpi_may_match(int peer, int tag, int other_peer, int other_tag)
{
    return (peer == other_peer || peer == MPI_ANY_SOURCE || other_peer == MPI_ANY_SOURCE) &&
           (tag == other_tag || tag == MPI_ANY_TAG || other_tag == MPI_ANY_TAG);
}

unsigned tf_mpi_watch_slowly(enum tf_mpi_kind kind, MPI_Comm comm, int peer, int tag);
bool tf_mpi_unwatch_slowly(unsigned watch);

/* Returns the watch, or 0 where there is no need for one. The caller does not have the lock. */
TF_INLINE unsigned tf_mpi_watch(enum tf_mpi_kind kind, MPI_Comm comm, int peer, int tag)
{
    return TF_UNLIKELY(tf_mpi.threaded) ? tf_mpi_watch_slowly(kind, comm, peer, tag) : 0;
}

/* For a call with many messages, which MPI starts in their order. Under the lock throughout, it
 * counts the watches of `others`, and then adds its own, which are compared with those alone. */
unsigned tf_mpi_watch_count(void);
unsigned tf_mpi_add_watch(unsigned others, enum tf_mpi_kind kind, MPI_Comm comm, int peer, int tag);

/* Ends it, under the lock. True if it was contended. */
TF_INLINE bool tf_mpi_unwatch(unsigned watch)
{
    return TF_UNLIKELY(watch) && tf_mpi_unwatch_slowly(watch);
}

/* Ends it, without the lock, for a call that has no message after all or is not traced. */
TF_INLINE void tf_mpi_cancel_watch(unsigned watch)
{
    if (TF_UNLIKELY(watch)) {
        tf_mpi_lock();
        tf_mpi_unwatch_slowly(watch);
        tf_mpi_unlock();
    }
}

#endif
